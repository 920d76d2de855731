"""A stand-alone board's input, from a sensor's pins to windows of scaled readings."""
