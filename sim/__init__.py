"""Compiled cycle simulation, the cocotb bench and the virtual board."""
