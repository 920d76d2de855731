"""Writing outputs and keeping progress on disk, without destroying anything."""
