"""What the benchmarks share: their command line, their tables, their data and the peers."""
