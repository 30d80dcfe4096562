"""The four applications of section IX. Each runs on a vHSM, or on the plain service."""
