"""Detectors that another program trains and runs."""
