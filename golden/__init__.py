"""The NumPy model: encoders, quantiser, memory, training and the model file."""
