"""Readable references, one construction a file. Each computes through an engine."""
