"""Turning the rows and columns of tables into samples.

`rows` drives the other modules, in this order:

1. `selection` chooses the columns to read, and checks that every table has them.
2. `columns` converts their cells to numbers, words or times, a chunk at a time.
3. `roles` decides which columns are features, and which are timestamps, counters or copies of the
   label. It asks `identifiers` which are IDs. Data for an existing model skips this step.
4. `features` joins the feature columns into one array.
5. `clock` sorts the rows by time, and `windows` cuts them into samples of several rows.

`live` applies the same steps to rows that arrive on standard input.
"""
