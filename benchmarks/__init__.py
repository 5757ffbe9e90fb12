"""The benchmark suite. `python -m benchmarks` runs it and rewrites the performance page.

To add benchmarks, add a file `bench_NAME.py` with a module-level `SECTION = Section(...)`, and tests that pass
figures to the `record` fixture. A function under `@workload` in that file makes its data. See `bench_peers.py`.
"""
