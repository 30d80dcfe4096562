"""Arithmetic and simulation that turn counts and rates into time, money and risk."""
