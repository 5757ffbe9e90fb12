"""Finding or starting Spark."""

from __future__ import annotations

import atexit
import datetime as dt
import os
import re
import shutil
import signal
import sys
import zoneinfo
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING

from fastscore.core.errors import FastscoreError, InputError, quoted
from fastscore.core.extras import from_extra

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

LEAST_SPARK = (3, 5)
_MASTER = re.compile(r"yarn|(sc|spark|k8s)://.+|local(\[([1-9]\d*|\*)(\s*,\s*\d+)?\])?|local-cluster\[[\d\s,]+\]")
_SECONDS_A_DAY = 86_400
_MIDNIGHTS = range(3653 * _SECONDS_A_DAY, 24_837 * _SECONDS_A_DAY, _SECONDS_A_DAY)  # From 1980 to 2037, in UTC.


def is_spark_frame(table: object) -> bool:
    """Tell whether a table is a Spark DataFrame, without importing PySpark."""
    return type(table).__module__.startswith("pyspark.sql") and type(table).__name__ == "DataFrame"


def setting_of(spark: SparkSession, name: str, default: str) -> str:
    """Return a setting of a session, or a default if it has none or, as serverless compute does, will not tell."""
    with suppress(Exception):
        return str(spark.conf.get(name, default))
    return default


def time_zone_of(frame: DataFrame, label: str) -> str:
    """Name the zone of a frame's timestamps. For Java's own names, such as PST, find one with the same offsets."""
    if all(kind != "timestamp" for _, kind in frame.dtypes):
        return "UTC"
    given = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    known = zoneinfo.available_timezones()
    if given in known:
        return str(given)
    days = frame.sparkSession.range(_MIDNIGHTS.start, _MIDNIGHTS.stop, _MIDNIGHTS.step, numPartitions=1)
    clocks = days.selectExpr("id", "date_format(timestamp_seconds(id), 'dd HH:mm')").collect()
    for name in sorted(known, key=lambda name: (not name.startswith("Etc/"), name)):
        zone = zoneinfo.ZoneInfo(name)
        if all(f"{dt.datetime.fromtimestamp(second, zone):%d %H:%M}" == clock for second, clock in clocks):
            return name
    raise InputError(
        f"The timestamps of {label} cannot be read in the zone {quoted(given)}. "
        "Set spark.sql.session.timeZone to a region, such as Asia/Kolkata."
    )


def _has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    return bool(shutil.which(os.path.join(home, "bin", "java") if home else "java"))


def _start(sql: ModuleType, master: str | None) -> SparkSession:
    """Start a session that lasts as long as the process."""
    builder = sql.SparkSession.builder.master(master) if master else sql.SparkSession.builder
    # Under spark-submit, or with a Spark Connect server, Java is running and its settings stand.
    if not os.environ.keys() & {"PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"}:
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
    is_on_this_machine = hasattr(spark, "sparkContext") and spark.sparkContext.master.startswith("local")
    if is_on_this_machine and "PYSPARK_PYTHON" not in os.environ:
        spark.sparkContext.pythonExec = sys.executable  # The python3 on PATH may lack fastscore.
    atexit.register(spark.stop)
    return spark


def _import_pyspark_sql() -> ModuleType:
    """Import `pyspark.sql`, or say what to install."""
    sql = from_extra("pyspark.sql", "spark", "--engine spark")
    version = sys.modules["pyspark"].__version__
    major, minor, *_ = version.split(".")
    if (int(major), int(minor)) < LEAST_SPARK:
        raise InputError(f"--engine spark needs PySpark {'.'.join(map(str, LEAST_SPARK))} or later, not {version}.")
    return sql


def session_for(tables: Sequence[DataFrame], master: str | None) -> SparkSession:
    """Return the frames' own session, or the running one, or a new one that lasts as long as the process."""
    if master is not None and not _MASTER.fullmatch(master):  # Spark would print a Java stack.
        raise InputError(f"--spark-master {quoted(master)} is not a master's URL, such as local[4].")
    sql = _import_pyspark_sql()
    frames = [table for table in tables if is_spark_frame(table)]
    if frames:
        spark = frames[0].sparkSession
    elif master is not None and master.startswith("sc://"):
        return _connect(sql, master)
    else:
        spark = sql.SparkSession.getActiveSession()
    if not spark:
        return _start(sql, master)
    running = setting_of(spark, "spark.master", "Spark Connect")
    if master not in (None, running):
        raise InputError(f"Spark is already running on {quoted(running)}. Leave out --spark-master.")
    return spark


def _connect(sql: ModuleType, url: str) -> SparkSession:
    """Connect to a Spark Connect server. Its address may hold a token, so no message shows it."""
    try:
        spark = sql.SparkSession.builder.remote(url).create()
    except Exception as error:
        raise FastscoreError(f"Spark Connect gave {type(error).__name__}. Check --spark-master.") from None
    atexit.register(spark.stop)
    return spark
