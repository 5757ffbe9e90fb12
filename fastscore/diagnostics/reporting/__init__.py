"""Any result as a page or a workbook. Start with `building.py`."""
