"""The result folder: its tables, and how it is written, published and read."""
