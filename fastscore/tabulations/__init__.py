"""Many tables from one reading: `tabulate` for levels × tables, `marginals` for synthetic records, and `values`.

The two share the files in this folder, which open both sides, read them and write a result's tables. Start with
`tabulate/computing.py` or `marginals/computing.py`.
"""
