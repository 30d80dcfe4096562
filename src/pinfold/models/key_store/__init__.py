"""Measurements of a Cloud Key Store, which its benchmarks and its figures share."""
