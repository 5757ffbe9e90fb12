import os
from subprocess import CompletedProcess

import pytest
from hypothesis import HealthCheck, Phase, settings

pytest.register_assert_rewrite("tests.helpers")
pytest_plugins = ["tests.pages"]

# The same examples on every run; HYPOTHESIS_PROFILE=thorough hunts for new ones, and shrinks what it finds.
UNTIMED = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile(
    "quick", max_examples=20, derandomize=True, phases=[Phase.explicit, Phase.generate], **UNTIMED
)
settings.register_profile("thorough", max_examples=1000, **UNTIMED)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_collection_modifyitems(items):
    """Whatever needs a browser, a Spark or the built wheel is slow, without having to say so."""
    for item in items:
        is_in_slow_folder = item.nodeid.startswith(("tests/engine/spark/", "tests/manual/"))
        if is_in_slow_folder or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def cli(capfd):
    """Run `fastscore ARGS` in this process; the answer has the shape of `helpers.run_cli`'s."""
    from fastscore.cli.main import main

    def run(*args):
        capfd.readouterr()
        status = main([str(arg) for arg in args])
        return CompletedProcess(args, status, *capfd.readouterr())

    return run
