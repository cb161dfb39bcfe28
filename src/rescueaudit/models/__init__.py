"""Detector architectures, their checkpoints and weight transfer."""
