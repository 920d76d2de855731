"""Choosing the samples to score, scoring a model on them, and plotting the results."""
