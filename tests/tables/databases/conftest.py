"""A real PostgreSQL on loopback, and a real file of each other product."""

import os
import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import duckdb
import pytest
from adbc_driver_postgresql import dbapi

from tests.tables.databases.support import PASSWORD, Database


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a server that asks for a password, without the name of a database."""
    programs = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    if not (initdb := next(filter(None, programs), None)):
        pytest.skip("PostgreSQL is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:
        owner = "nobody" if os.geteuid() == 0 else None  # It will not run as root.
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, owner)
        run = partial(subprocess.run, user=owner, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        control = [Path(initdb).resolve().with_name("pg_ctl"), "-D", "data", "--wait"]
        run(
            [
                initdb,
                "-D",
                "data",
                "-U",
                "ada",
                "-E",
                "UTF8",
                "--pwfile",
                "password",
                "-A",
                "scram-sha-256",
                "--no-sync",
            ]
        )
        run([*control, "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start"])
        try:
            yield f"postgresql://ada:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"
        finally:
            run([*control, "-m", "immediate", "stop"])


def run_on_postgres(url, *statements):
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.executescript(statement)


@pytest.fixture
def postgres(postgres_server):
    url = f"{postgres_server}/postgres"
    run_on_postgres(url, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return Database(url, partial(run_on_postgres, url))


def in_a_file(connect, path):
    def run(*statements):
        with closing(connect(str(path))) as connection:
            for statement in statements:
                connection.execute(statement)
            connection.commit()

    return Database(str(path), run)


@pytest.fixture
def sqlite(tmp_path):
    return in_a_file(sqlite3.connect, tmp_path / "my café #1?.db")


@pytest.fixture
def duck(tmp_path):
    return in_a_file(duckdb.connect, tmp_path / "warehouse.db")


@pytest.fixture(params=["postgres", "sqlite", "duck"])
def database(request):
    return request.getfixturevalue(request.param)
