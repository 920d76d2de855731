"""The code that the benchmarks share: command line, result tables, data sets and peer models."""
