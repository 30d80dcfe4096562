"""Measurements of devices that are attached or emulated."""
