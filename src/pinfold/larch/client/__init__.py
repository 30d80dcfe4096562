"""The client: one device's share of each secret, and its side of each protocol."""
