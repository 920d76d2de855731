"""The classifier: quantiser, associative memory, argmin, learner and model port."""
