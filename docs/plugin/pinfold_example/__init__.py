"""A package that adds a backend and an experiment to Pinfold."""
