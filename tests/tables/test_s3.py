"""Inputs and results on an S3 server that runs on loopback."""

import io
import json
import os
import socket
import threading

import boto3
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

import fastscore as fs
from tests.engine.spark.support import LOOPBACK, NEEDS_SPARK
from tests.helpers import KEY_FLAGS, KEYS, assert_same_figures, figures
from tests.tables.support import RELEASE, TRUTH, assert_says, finish, python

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
