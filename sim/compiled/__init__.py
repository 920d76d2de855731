"""Fast cycle simulation, compiled by Verilator or CXXRTL."""
