"""From a pixel to a ray to a position on the terrain."""
