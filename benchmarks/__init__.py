"""The benchmark suite. `python -m benchmarks` runs it, stores its findings and rewrites the performance page.

A benchmark is a test in a file `bench_NAME.py` that passes figures to the `record` fixture, with the name of their
table. `page.md` holds the page's prose, and a line such as `$jobs` where each table goes. A function under `@workload`
makes the data. A benchmark that is marked `slow` runs only with `--all`. See `bench_forms.py` for a short example.
"""
