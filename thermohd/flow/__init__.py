"""From a model and a board to a bitstream on that board."""
