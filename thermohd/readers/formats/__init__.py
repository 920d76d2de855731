"""A reader for each file format. These modules parse files, and decide nothing about labels.

1. `folders` lists the files in a folder or an archive, and unpacks compressed ones.
2. A file of whole samples goes to `images`, `text` or `arrays`, which return `Samples`.
   `containers` gives `arrays` the named arrays in a NumPy, MATLAB, HDF5, TDMS or IDX file.
3. Any other file goes to `tables`, which returns a `Source` of rows. It reads Parquet, ARFF, sound
   and named vectors itself, and calls `documents` for JSON and CBOR, `workbooks` for spreadsheets
   and `delimited` for text such as CSV.
4. `delimited` first calls `heading` to find the delimiter, the column names and the first row (with
   `text_rows` and `header_search`). `row_parser` then parses the rest in blocks.
"""
