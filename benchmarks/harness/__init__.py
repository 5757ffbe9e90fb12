"""The ways to measure: side by side in this process, or alone in a fresh one."""
