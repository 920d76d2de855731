"""The accelerator in Amaranth, its folding plan and its cost model."""
