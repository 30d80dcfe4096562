"""How many master keys fit in an HSM (section X-B), at the sizes of Table VI."""

from pinfold_experiments.scaletrust.published import CLEAR, WRAPPED

VHSM_KEY, SECRET = CLEAR["RSA"][-1], CLEAR["AES"][-1]  # bytes: once, and for each tenant


def unprotected(storage: float, type: str) -> int:
    """In a cloud-managed HSM."""
    return int(storage // CLEAR[type][-1])


def protected(storage: float, type: str, tenants: int) -> int:
    return int((storage - VHSM_KEY - SECRET * tenants) // WRAPPED[type][-1])


def most_tenants(storage: float, type: str) -> int:
    """With one key each."""
    return int((storage - VHSM_KEY) // (SECRET + WRAPPED[type][-1]))


def crossover(storage: float, type: str) -> float:
    """The tenants below which ScaleTrust holds more keys."""
    return (storage * (1 - WRAPPED[type][-1] / CLEAR[type][-1]) - VHSM_KEY) / SECRET
