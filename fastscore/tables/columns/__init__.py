"""What the values of a column mean. Every command reads them through this package, so they mean the same in all.

Start with `column_type.py`, which settles what a column is in all the tables, and then `column.py`, which converts the
values of one table.
"""
