"""Papers' numbers, and what a study says of each."""
