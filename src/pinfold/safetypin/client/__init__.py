"""The client: `backup` is section 4.1, and `recovery` is section 4.2."""
