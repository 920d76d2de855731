"""The boards that come with ThermoHD."""
