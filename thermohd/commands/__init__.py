"""The commands. Each is a Python function of the same name."""
