"""Fuzz targets for every parser. docs/fuzzing.md says how to run them."""
