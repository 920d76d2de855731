"""What the files of a folder are: data or side files, parts, labels and runs."""
