"""The command line, as a file for spark-submit."""

from fastscore.cli.main import run

run()
