"""Deciding which files in a folder are data, and the part, label and run of each.

`layout` drives the first four steps, and returns a `Layout`:

1. `survey` tells the data files from side files such as notes and settings.
2. `label_tables` takes labels from a side file that lists the data files, if there is one.
3. `parts` finds the training, validation and test parts, from names or from a column.
4. Files that still lack labels get them from `parallel_files` (`y_train` beside `X_train`) or from
   `label_paths` (the names of folders and files). `label_paths` asks `sensor_files` whether
   the names are different sensors of one recording instead of classes.
5. `assembly` reads the files of the `Layout` into a `Dataset`.
"""
