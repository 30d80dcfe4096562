"""The client: `backup` is section 4.1, `recovery` is section 4.2, and both take in section 8."""
