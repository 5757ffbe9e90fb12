"""The job of page_views.py as a Dagster asset check, which keeps a bad night from being published.

It writes to ./dagster-example, and needs the packages dagster and duckdb.
"""

import datetime as dt
import shutil
from pathlib import Path

import dagster as dg
from page_views import BAD_NIGHT, GOOD_NIGHT, WEEK, make_night, name_of, set_up

import fastscore as fs

FOLDER = Path("dagster-example")
NIGHTS = dg.DailyPartitionsDefinition(start_date=str(WEEK[0]))


@dg.asset(partitions_def=NIGHTS)
def release(context: dg.AssetExecutionContext) -> None:
    """The night's noisy counts, not yet public."""
    make_night(FOLDER, dt.date.fromisoformat(context.partition_key))


@dg.asset_check(asset=release, blocking=True)
def is_useful(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
    """The gates of the jobs file. Their messages hold no true count, so they may go into Dagster's log."""
    outcome = fs.score_batch(FOLDER / "jobs.toml", date=context.run.tags["dagster/partition"])
    (job,) = outcome.jobs
    return dg.AssetCheckResult(passed=outcome.passed, metadata={"verdict": job.verdict, "why": " ".join(job.messages)})


@dg.asset(partitions_def=NIGHTS, deps=[release])
def published(context: dg.AssetExecutionContext) -> None:
    """The public file."""
    shutil.copy(FOLDER / "release" / name_of(dt.date.fromisoformat(context.partition_key)), FOLDER / "published")


def main() -> None:
    """Fill the history, and then have Dagster run a good night and a bad one."""
    set_up(FOLDER)
    for day in WEEK:
        make_night(FOLDER, day)
    fs.score_batch(FOLDER / "jobs.toml", date=f"{WEEK[0]}..{WEEK[-1]}")

    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        for day in (GOOD_NIGHT, BAD_NIGHT):
            run = dg.materialize(
                [release, is_useful, published],
                partition_key=str(day),
                instance=instance,
                raise_on_error=False,
                run_config={"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            )
            (check,) = run.get_asset_check_evaluations()
            made = [event.asset_key.to_user_string() for event in run.get_asset_materialization_events()]
            print(f"{day}: the check {check.metadata['verdict'].value}, and Dagster made {' and '.join(made)}")


if __name__ == "__main__":
    main()
