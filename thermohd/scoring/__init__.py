"""Holding data out, and scoring a model on it."""
