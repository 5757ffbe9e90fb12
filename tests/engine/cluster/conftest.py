from itertools import count

import pytest

from fastscore.engine.cluster.in_process import InProcess


class Counting(InProcess):
    """Notes what the pool asks for, so that a test can tell that its job really was spread out."""

    def __init__(self, **options):
        super().__init__(**options)
        self.tasks_by_stage = []
        self.trials = 0
        self.topics_left_on_executors = set()

    def map(self, dataset, shipped, orders):
        self.tasks_by_stage.append(len(dataset))
        self.trials += orders.is_trial
        return super().map(dataset, shipped, orders)

    def of_topic(self, messages, topic):
        self.topics_left_on_executors.add(topic)
        return super().of_topic(messages, topic)


@pytest.fixture
def executors(request):
    """By default, small tallies come to the driver. `either_place` also leaves them all on the executors."""
    return Counting(**getattr(request, "param", {}))


@pytest.fixture
def on_cluster(executors, tmp_path):
    """Run a command in several tasks. A frame is first saved as Parquet files, each of several row groups."""
    numbers = count()

    def saved(table, files):
        if not hasattr(table, "iter_slices"):
            return table
        folder = tmp_path / f"table{next(numbers)}"
        folder.mkdir()
        for number, part in enumerate(table.iter_slices(-(-table.height // files))):
            part.write_parquet(folder / f"{number}.parquet", row_group_size=part.height // 2 + 1)
        return folder

    def run(command, truth, release, **options):
        out = tmp_path / "results" / str(next(numbers))
        result = command(saved(truth, files=2), saved(release, files=4), **options, engine=executors, out=out)
        assert max(executors.tasks_by_stage) >= executors.slots
        return result

    return run
