"""Boolean circuits: a builder, the standard functions as circuits, and a file format."""
