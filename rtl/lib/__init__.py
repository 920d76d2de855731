"""General building blocks that know nothing of the classifier."""
