"""The Python functions behind the commands. Each has the name of its command."""
