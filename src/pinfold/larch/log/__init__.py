"""The log: it holds one share of each secret, and uses none without first storing a record."""
