"""Fingerprints, links between images, groups, and a split that no link crosses."""
