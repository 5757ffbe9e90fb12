"""Scan, align, score, merge, write: batches yield row scores, and partial sums that merge."""
