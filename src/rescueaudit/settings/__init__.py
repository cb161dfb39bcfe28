"""The sections of a study file. Every default of the project stands here, once."""
