"""`python -m fastscore`."""

from fastscore.cli.main import run

run()
