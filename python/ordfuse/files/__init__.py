"""Tables in and out of files.

`reading` takes a file through three folders: `formats/` gives a grid of text, or columns with
types; `layout/` finds the table in a grid; `values/` turns its cells into numbers and labels.
`writing/` writes tables of data, and `paper/` tables for a paper.
"""
