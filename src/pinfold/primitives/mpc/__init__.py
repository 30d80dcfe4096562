"""Secure computation of a circuit, in which every party but one may cheat.

From the bottom up: `party`, `base_ot`, `ot_extension`, `shares`, `triples`, `garbling`.
"""
