"""Prediction, search, engines, export and latency."""
