"""Deterministic fault simulation: a world that fails, a ledger of what HSMs did, and a model."""
