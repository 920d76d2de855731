"""The cost model, and the choice of the fastest folding that fits a board."""
