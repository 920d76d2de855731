"""Writing output files and saving progress, without overwriting files that the user needs."""
