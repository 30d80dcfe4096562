"""`pinfold doctor`."""


def doctor() -> None:
    """List what this machine can run."""
