"""From a table's rows and columns to samples."""
