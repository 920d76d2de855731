"""The host's driver for a board."""
