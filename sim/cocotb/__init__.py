"""Event-driven verification of the emitted Verilog, under cocotb."""
