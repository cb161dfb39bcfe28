"""Poses and lenses from the files that drones write."""
