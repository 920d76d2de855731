"""One training run, with every option already chosen."""
