"""The backends that ship with Pinfold. Each is found through an entry point."""
