"""Runs the papers' experiments, and sets what they give beside what was published."""
