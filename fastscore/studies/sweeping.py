"""`sweep`: mechanisms × ε × repeats on a table of counts."""

import io
import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from fastscore import __version__
from fastscore.config import with_config
from fastscore.engine.pool import Pool
from fastscore.errors import io_failure
from fastscore.results.gates import check_gates_apply, parse_gates
from fastscore.results.publish import Draft
from fastscore.results.schema import SUMMARY
from fastscore.settings import Measures, Metric, Settings, keywords, reject_unknown, switch, whole_number
from fastscore.status import Status
from fastscore.studies import comparisons, digest, privatizing
from fastscore.studies.choices import Privacy
from fastscore.studies.counts import CountMeasures, metric_grid, reference_trials
from fastscore.studies.domain import Domain
from fastscore.studies.runner import mechanism_trials, run_trials
from fastscore.tables.pair import open_tables
from fastscore.workspace import Workspace

FORMAT_VERSION = 1
KEYWORDS = [*privatizing.KEYWORDS, *keywords(Metric, Measures), "repeats", "gate"]
RUNS, REFERENCES, REPORT = "runs.parquet", "references.parquet", "report.html"
OUTSIDE_THE_GUARANTEE = "Choosing a mechanism or ε by looking at confidential data is outside the privacy guarantee."


@dataclass(frozen=True)
class Sweep:
    """What a sweep found. It reveals the truth."""

    summary: dict[str, Any]
    runs: pl.DataFrame  # A line for each mechanism, ε, repeat and setting.
    references: pl.DataFrame  # The same measures for samples of the truth. A share of 0 is the all-zero release.


def _badness(measure: str) -> Callable[[float], float]:
    if measure.endswith(("mean_error", "malpe")):
        return abs
    is_good = "score" in measure or measure.endswith(("_mean", "_median", ".tp", ".tn"))
    return (lambda value: -value) if is_good else float


def _strangers(folder: Path) -> list[str]:
    return [
        entry.name for entry in folder.iterdir() if entry.name not in (SUMMARY, RUNS, REFERENCES, REPORT, ".DS_Store")
    ]


def _parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def run(truth: Any, options: Mapping[str, Any], status: Status, render: Callable[[dict[str, Any]], str]) -> Sweep:
    """Run a sweep. With `out`, write its folder, in which `render` makes the report of the summary."""
    reject_unknown(options, KEYWORDS)
    options = with_config(options, KEYWORDS)
    privacy, gates = Privacy.pick(options), parse_gates(options.get("gate", []))
    repeats = whole_number("repeats", options.get("repeats", 10), high=100_000)
    settings = Settings.from_options(
        {name: options.get(name) for name in (*privatizing.TRUTH_KEYWORDS, *keywords(Measures))}
    )
    check_gates_apply(gates, settings)
    metric_grid(options)
    if len(privacy.mechanism) > 2:
        comparisons.posthocs()
    resources, out = settings.resources, options.get("out")
    seed = secrets.randbits(48) if privacy.seed is None else privacy.seed
    try:
        overwrite = switch("overwrite", options.get("overwrite", False))
        with Draft(out, overwrite=overwrite, tmp=resources.tmp, strangers=_strangers) as draft:
            with Workspace(resources) as workspace, Pool(resources.threads) as pool:
                tables = open_tables([truth], settings.columns, settings.reading, workspace)
                block, shape = Domain(tables, settings.columns, workspace, pool, status).whole(
                    "a sweep", 100 * resources.threads
                )
            measure = CountMeasures(block, options, settings.measures, gates, resources)
            counts = block.counts.reshape(shape)
            status.count, status.unit = 0, "releases"
            status.begin("Sweeping")
            runs = run_trials(mechanism_trials(counts, privacy, repeats), measure, seed, resources.threads, status)
            status.begin("Sampling")
            references = run_trials(reference_trials(counts), measure, seed, resources.threads, status)

            grid = {
                name: list(dict.fromkeys(getattr(metric, name) for metric in measure.grid)) for name in keywords(Metric)
            }
            design = asdict(privacy) | {
                "mechanism": list(map(str, privacy.mechanism)),
                "seed": seed,
                "repeats": repeats,
            }
            summary = {
                "format_version": FORMAT_VERSION,
                "fastscore_version": __version__,
                "study": "counts",
                "settings": settings.recorded() | grid | asdict(measure.measures) | design,
                "swept": measure.swept,
                "gates": [gate.text for gate in gates],
                "warnings": [*privacy.warnings(), OUTSIDE_THE_GUARANTEE, *tables.sides[0].layout.warnings],
                "rows": block.keys.height,
                "categories": shape[-1],
                **_conclusions(runs, references, measure),
            }
            text = json.dumps(summary, indent=2, allow_nan=False) + "\n"
            sweep = Sweep(json.loads(text), runs, references)
            if out is not None:
                page = render(sweep.summary).encode()
                draft.publish(
                    {SUMMARY: text.encode(), RUNS: _parquet(runs), REFERENCES: _parquet(references), REPORT: page}
                )
    except OSError as error:
        raise io_failure(error) from error
    return sweep


def _conclusions(runs: pl.DataFrame, references: pl.DataFrame, measure: CountMeasures) -> dict[str, Any]:
    results = digest.digest(runs, [*digest.TREATMENT, *measure.swept, "epsilon"], measure.names, _badness)
    samples = digest.digest(references, [*measure.swept, "share"], measure.names, _badness)
    for result in results:
        alike = [sample for sample in samples if all(sample[name] == result[name] for name in measure.swept)]
        score = result["measures"]["score"]["mean"]
        matched = [sample["share"] for sample in alike if sample["measures"]["score"]["mean"] <= score]
        result["as_good_as_sample"] = max(matched, default=None)
    return {
        "results": results,
        "smallest_epsilon": digest.smallest_epsilons(runs, measure.swept),
        "references": samples,
        "comparisons": digest.compare(runs, measure.swept, "score"),
    }
