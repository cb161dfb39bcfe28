"""Prediction and latency."""
