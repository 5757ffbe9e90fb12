"""What is worked out from each batch of cells. Start with `dispatch.py`."""
