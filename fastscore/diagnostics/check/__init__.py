"""What two tables hold, and the command that scores them. Start with `checking.py`."""
