"""Experiments for sweeps and reports: other quantisers, bit faults and sensitivity."""
