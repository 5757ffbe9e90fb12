"""Only those who use a cluster pay for its imports."""

from tests.tables.support import finish, python

LOCAL_RUN = """
import sys
import fastscore as fs

fs.score("data/truth.csv", "data/release.csv", map_keys="dest", time_keys="month")
print([name for name in ("pyspark", "fastscore.engine.cluster.pool") if name in sys.modules])
"""


def test_a_local_run_imports_neither_pyspark_nor_the_clusters_pool():
    run = finish(python("-c", LOCAL_RUN))
    assert run.stdout.strip() == "[]", run.stderr
