"""Finding or starting Spark."""

from __future__ import annotations

import atexit
import os
import re
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING

import polars as pl

from fastscore.core.errors import FastscoreError, InputError, quoted
from fastscore.core.extras import from_extra

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

LEAST_SPARK = (4, 1)
_MASTER = re.compile(r"yarn|(spark|k8s)://.+|local(\[([1-9]\d*|\*)(\s*,\s*\d+)?\])?|local-cluster\[[\d\s,]+\]")


def is_spark_frame(table: object) -> bool:
    """Without importing PySpark."""
    sql = sys.modules.get("pyspark.sql")
    return sql is not None and isinstance(table, sql.DataFrame)


def time_zone_of(frame: DataFrame, label: str) -> str:
    """The zone of a frame's timestamps, as Polars spells it. Java has other names, such as PST and GMT+1."""
    if all(kind != "timestamp" for _, kind in frame.dtypes):
        return "UTC"
    given = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    zone = frame.sparkSession._jvm.org.apache.spark.sql.catalyst.util.DateTimeUtils.getZoneId(given)
    for name in (zone.getId(), zone.normalized().getId().replace("Z", "UTC")):
        with suppress(pl.exceptions.PolarsError):
            return str(getattr(pl.Series([0], dtype=pl.Datetime()).dt.replace_time_zone(name).dtype, "time_zone", name))
    raise InputError(
        f"The timestamps of {label} cannot be read in the zone {quoted(given)}. "
        "Set spark.sql.session.timeZone to a region, such as Asia/Kolkata."
    )


def _has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    return bool(shutil.which(os.path.join(home, "bin", "java") if home else "java"))


def _start(sql: ModuleType, master: str | None) -> SparkSession:
    builder = sql.SparkSession.builder.master(master) if master else sql.SparkSession.builder
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # Under spark-submit, Java is running and its settings stand.
        if not _has_java():
            raise InputError(
                "--engine spark needs Java 17 or later. Install it, as with apt-get install default-jre-headless, "
                "and put java on PATH or set JAVA_HOME."
            )
        builder = builder.appName("fastscore").config("spark.ui.showConsoleProgress", "false")
        if not os.environ.get("FASTSCORE_DEBUG"):
            builder = builder.config("spark.log.level", "OFF")
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        spark = builder.getOrCreate()
    except Exception as error:
        raise FastscoreError("Spark did not start. Check --spark-master, and that Java is 17 or later.") from error
    finally:
        with suppress(ValueError, TypeError):  # Off the main thread, PySpark has set no handler of its own either.
            signal.signal(signal.SIGINT, on_interrupt)
    if "PYSPARK_PYTHON" not in os.environ and spark.sparkContext.master.startswith("local"):
        spark.sparkContext.pythonExec = sys.executable  # The python3 on PATH may lack fastscore.
    atexit.register(spark.stop)
    return spark


def session_for(tables: Sequence[DataFrame], master: str | None) -> SparkSession:
    """The frames' own session, or the running one, or a new one that lasts as long as the process."""
    if master is not None and not _MASTER.fullmatch(master):  # Spark would print a Java stack.
        raise InputError(f"--spark-master {quoted(master)} is not a master's URL, such as local[4].")
    sql = from_extra("pyspark.sql", "spark", "--engine spark")
    if tuple(map(int, (version := sys.modules["pyspark"].__version__).split(".")[:2])) < LEAST_SPARK:
        raise InputError(f"--engine spark needs PySpark {'.'.join(map(str, LEAST_SPARK))} or later, not {version}.")
    own = [table.sparkSession for table in tables if is_spark_frame(table)]
    spark = own[0] if own else sql.SparkSession.getActiveSession() or _start(sql, master)
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise InputError("Spark Connect is not supported. Run fastscore in a classic session, as spark-submit makes.")
    if master not in (None, running := spark.sparkContext.master):
        raise InputError(f"Spark is already running on {quoted(running)}. Leave out --spark-master.")
    return spark
