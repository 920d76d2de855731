"""The top levels: a whole board, and the IP core."""
