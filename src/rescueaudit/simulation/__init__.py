"""Rendered scenes and simulated flights, with known truth."""
