"""The golden model: the chip's arithmetic in NumPy, with its training, its search and its file.

A sample goes through `inputs` (scaling), perhaps one of the `frontends`, one of the `encoders`, and
`memory` (the thermometer quantiser and the Hamming search). `model` holds the trained whole,
`train` makes one, and `search` chooses its options.
"""
