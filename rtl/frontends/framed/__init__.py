"""The front end for frames of a signal and patches of an image."""
