"""Many tables from one reading: `tabulate` for levels × tables, and `marginals` for synthetic records.

Start with `reading.py`, which gives both the same coded variables. Then follow `tabulate/computing.py` or
`marginals/computing.py`.
"""
