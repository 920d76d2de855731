"""Choosing the options that the user left open, on validation data."""
