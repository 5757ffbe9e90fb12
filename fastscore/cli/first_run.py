"""Shortening a first run: idle cores compile the kernels that it is likely to reach."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from fastscore.core.hiding import hidden
from fastscore.core.settings import Resources
from fastscore.kernels.native.functions import on_first_compile

# Those of `score` are what the README's first command calls: the slowest to compile, and then from the last backwards.
# A wrong guess costs only an idle core's time.
LIKELY_KERNELS = {
    "score": [
        "dense.score_columns",
        "tally.read_fields",
        "tally.tally_points",
        "tally.tally_fits",
        "tally.fit_series",
        "factorizing.factorize_packed",
        "packing.plan_layout",
        "tally.merge_tallies",
        "tally.tally_rows",
        "gathering.gather_items",
        "hashing.hash_rows",
        "gathering.gather_column",
        "texts.find_among",
        "splitting.parse_whole_numbers",
        "splitting.count_lines",
        "factorizing.factorize_texts",
    ],
    "tabulate": ["tabulating.*", "profiles.*"],
    "marginals": ["marginals.*", "records.count_grids", "records.add_moments", "walks.*"],
    "values": ["values.*", "tally.*"],
}
MOST_HELPERS = 3


@contextmanager
def first_run(command: str, options: Mapping[str, object], announce: Callable[[], None] | None) -> Iterator[None]:
    """If a kernel has to be compiled inside the block, announce that, and start helpers until the block ends."""

    def begin() -> None:
        from fastscore.kernels.native.building import compiling_ahead
        from fastscore.kernels.native.workers import WORKER_BYTES

        if announce:
            announce()
        resources = Resources.pick(options)
        helpers = min(MOST_HELPERS, resources.threads - 1, resources.memory // (2 * WORKER_BYTES))
        if helpers > 0 and command in LIKELY_KERNELS:
            with suppress(OSError, ImportError):  # The run does not need them.
                stack.enter_context(compiling_ahead(LIKELY_KERNELS[command], helpers))
        with hidden("scipy"):  # Numba would import it, only to look for BLAS.
            from fastscore.kernels.native.compiling import prepare

            prepare()

    with ExitStack() as stack, on_first_compile(begin):
        yield
