"""A search from end to end: detection joined to localization, and the map and files for a team."""
