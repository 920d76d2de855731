"""Raw samples: their checks, their shapes, and their scaling to small integers."""
