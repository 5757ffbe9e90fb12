"""What speaks against taking a run's figures at their word. Every command has the same guards.

Start with `evidence.py`, which says what a command hands over, and then `reviewing.py`, which lists the guards.
"""
