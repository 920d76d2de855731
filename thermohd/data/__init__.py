"""Labelled data in memory, and the tests that find which samples depend on each other."""
