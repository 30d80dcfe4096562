"""The `pinfold` command: one thin module a command group."""
