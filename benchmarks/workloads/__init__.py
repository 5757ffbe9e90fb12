"""Seeded tables to score, made once and cached."""
