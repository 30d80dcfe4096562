"""The papers' evaluations: a folder a paper, a file a figure or table."""
