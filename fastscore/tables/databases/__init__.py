"""A table or a query in PostgreSQL, SQLite or DuckDB. Start with `opening.py`."""
