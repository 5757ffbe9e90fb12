"""Inputs and results on an S3 server that runs on loopback."""

import io
import json
import os
import socket
import threading

import boto3
import polars as pl
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from pyiceberg.catalog.sql import SqlCatalog
from werkzeug.serving import make_server

import fastscore as fs
from fastscore.core import stores
from tests.engine.spark.support import LOOPBACK, NEEDS_SPARK
from tests.helpers import KEY_FLAGS, KEYS, assert_same_figures, figures
from tests.tables.lakes import delta_by_hand
from tests.tables.support import RELEASE, TRUTH, assert_says, finish, python, save

LOAD = """
import json, sys
import fastscore as fs
result = fs.load(sys.argv[1])
print(json.dumps([result.summary, result.rows.collect()["score"].mean(), result.by_map.collect().height]))
"""


def parquet(frame):
    data = io.BytesIO()
    frame.write_parquet(data)
    return data.getvalue()


class Store:
    def __init__(self, port):
        endpoint = f"http://127.0.0.1:{port}"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "environ", self.environment)
            self.client = boto3.Session("testing", "testing").client("s3", "us-east-1", endpoint_url=endpoint)

    def put(self, key, body):
        self.client.put_object(Bucket="counts", Key=key, Body=body)

    def upload(self, folder, prefix):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())

    def names(self, prefix):
        return [item["Key"] for item in self.client.list_objects_v2(Bucket="counts", Prefix=prefix).get("Contents", [])]

    def run(self, *arguments):
        return finish(python(*arguments, env=self.environment))

    def score(self, truth, release, *flags):
        return self.run(
            "-m", "fastscore", "score", f"s3://counts/{truth}", f"s3://counts/{release}", *KEY_FLAGS, *flags
        )


@pytest.fixture(scope="module")
def store():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        application = DomainDispatcherApplication(create_backend_app)
        server = make_server("127.0.0.1", 0, application, threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        store = Store(listener.getsockname()[1])
        store.client.create_bucket(Bucket="counts")
        store.put("truth/0.csv", TRUTH.head(2).write_csv())
        store.put("truth/1.csv", TRUTH.tail(4).write_csv())
        store.put("truth.parquet", parquet(TRUTH))
        store.put("release/_SUCCESS", b"")
        for (area,), part in RELEASE.partition_by("area", as_dict=True, include_key=False).items():
            store.put(f"release/area={area}/part-0.parquet", parquet(part))
        yield store
        store.client.close()
        server.shutdown()


def test_a_glob_and_a_hive_folder_in_and_a_result_out_and_back(store):
    expected = fs.score(TRUTH, RELEASE, **KEYS)
    run = store.score("truth/*.csv", "release", "--json", "--out", "s3://counts/result")
    assert run.returncode == 0, run.stderr
    assert_same_figures(json.loads(run.stdout), figures(expected.summary))

    loaded = store.run("-c", LOAD, "s3://counts/result")
    assert loaded.returncode == 0, loaded.stderr
    assert json.loads(loaded.stdout) == [json.loads(run.stdout), pytest.approx(expected.score), 3]


def test_a_result_on_a_store_is_never_replaced(store):
    store.put("taken/summary.json", "{}")
    run = store.score("truth.parquet", "release", "--out", "s3://counts/taken", "--overwrite")
    assert run.returncode == 2, run.stderr
    assert store.names("taken") == ["taken/summary.json"]


def test_a_missing_object_is_bad_input(store):
    run = store.score("truth.parquet", "absent.parquet")
    assert run.returncode == 2, run.stderr
    assert_says(run.stderr, "release", "absent.parquet")


def assert_usual_figures(run):
    assert run.returncode == 0, run.stderr
    assert_same_figures(json.loads(run.stdout), figures(fs.score(TRUTH, RELEASE, **KEYS).summary))


@pytest.fixture(params=["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"])
def either_variable(request, store, monkeypatch):
    environment = dict(store.environment)
    environment[request.param] = environment.pop("AWS_ENDPOINT_URL")
    environment["AWS_DEFAULT_REGION"] = environment.pop("AWS_REGION")
    monkeypatch.setattr(store, "environment", environment)


@pytest.mark.usefixtures("either_variable")
@pytest.mark.filterwarnings("ignore")  # The catalog leaves its connections to the garbage collector.
def test_lakes_have_the_same_endpoint(store, tmp_path):
    types = dict.fromkeys(TRUTH.columns, "long") | {"area": "string"}
    files = {"a b#?%+é.parquet": pl.concat([RELEASE.head(2), TRUTH])}
    store.upload(delta_by_hand(tmp_path / "delta", files, types, deleted=[0, 1]), "delta é#?+")
    access = {"endpoint": store.client.meta.endpoint_url, "region": "us-east-1"}
    access |= {"access-key-id": "testing", "secret-access-key": "testing"}
    properties = {f"s3.{name}": value for name, value in access.items()}
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse="s3://counts/iceberg", **properties)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        catalog.create_namespace("n")
        table = catalog.create_table("n.t", RELEASE.to_arrow().schema)
        with table.update_spec() as spec:
            spec.add_identity("area")
        table.append(RELEASE.to_arrow())
    catalog.engine.dispose()
    assert_usual_figures(store.score("delta é#?+", table.metadata_location.removeprefix("s3://counts/"), "--json"))
    assert_says(store.score("delta é#?+/*.parquet", "release").stderr, "is a Delta table")


def test_a_path_is_not_cut_and_commits_count(store, tmp_path):
    for name, lines in (("0.csv", TRUTH), ("failed.csv", RELEASE)):
        save(tmp_path / "note=a?b#c" / name, lines.write_csv())
    save(tmp_path / "_spark_metadata" / "0", 'v1\n{"path": "s3a://old/note=a%3Fb%23c/0.csv"}')
    store.upload(tmp_path, "sink #1?%20")
    store.put("why?x=1#%41.parquet", parquet(RELEASE))
    run = store.score("sink #1?%20/note=a?b#c", "why?x=1#%41.parquet", "--json")
    assert json.loads(run.stdout)["score"] == pytest.approx(fs.score(TRUTH, RELEASE, **KEYS).score), run.stderr
    assert_says(store.score("truth.parquet", "absent#1?.csv").stderr, "absent#1?.csv")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("s3://b/why?/#1/a?b=c", "s3://b/why?/#1/a?b=c"),
        ("s3://key:sec/ret@b/a@b", "s3://b/a@b"),
        ("s3://b/a?versionId=1&X-Amz-Signature=secret", "s3://b/a"),
        ("abfs://c@account/a?sp=r&sig=secret", "abfs://account/a"),
        ("hdfs://host:8020/a@b", "hdfs://host:8020/a@b"),
        ("https://user:secret@host/a?token=secret#secret", "https://host/a"),
    ],
)
def test_a_url_is_shown_whole_but_for_its_secrets(url, shown):
    assert stores.without_secrets(url) == shown


@pytest.mark.slow
class TestOnSpark:
    pytestmark = NEEDS_SPARK

    def test_executors_read_and_write_the_store(self, store, monkeypatch):
        monkeypatch.setattr(store, "environment", store.environment | LOOPBACK)
        flags = ["--engine", "spark", "--spark-master", "local[2]", "--gate", "rows.score>=0", "--json"]
        run = store.score("truth/*.csv", "release", *flags, "--out", "s3://counts/on-spark")
        assert run.returncode == 0, run.stderr
        expected = fs.score(TRUTH, RELEASE, **KEYS, gate="rows.score>=0")
        assert_same_figures(json.loads(run.stdout), figures(expected.summary))
        assert json.loads(store.run("-c", LOAD, "s3://counts/on-spark").stdout)[1:] == [
            pytest.approx(expected.score),
            3,
        ]
        assert not store.names("on-spark/_attempts")
