"""Test inputs for a core, and the comparison of its outputs with the golden model."""
