"""Labelled data in memory, and what ties its samples together."""
