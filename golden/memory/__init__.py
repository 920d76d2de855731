"""The thermometer quantiser, and the Hamming distance by which the classes are searched."""
