"""What the host and the chip agree on: the design, the address map and the protocol."""
