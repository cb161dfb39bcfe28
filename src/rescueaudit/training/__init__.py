"""The trainer, its image cache and the store of finished runs."""
