"""The commands that help to find out why: `check`, `explain` and `diff`. Each has a folder, with its own view."""
