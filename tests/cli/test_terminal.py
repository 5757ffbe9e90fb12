"""Progress and interruption on a terminal. The release comes down a pipe, so a run lasts as long as a test needs."""

import os
import pty
import re
import select
import signal
import subprocess
import termios

import pytest

from tests.helpers import COMMAND, KEY_FLAGS, environment, noisy_pair, strict_json, write_pair

PATIENCE = 300  # seconds; only so that a hang ends
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


class Run:
    """`fastscore score` with a terminal for its standard error, waiting for its release."""

    def __init__(self, folder, flags):
        truth, self.release = write_pair(folder, *noisy_pair())
        self.terminal, far_end = pty.openpty()
        termios.tcsetwinsize(far_end, (24, 100))
        self.seen = b""
        self.process = subprocess.Popen(
            [*COMMAND, "score", truth, "/dev/stdin", *KEY_FLAGS, "--out", folder / "result", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=far_end,
            env=environment(TERM="xterm"),
        )
        os.close(far_end)

    def read(self, until=None):
        """All that the terminal has shown, once that holds `until` or the run has ended."""
        while not (until and until.encode() in self.seen):
            assert select.select([self.terminal], [], [], PATIENCE)[0], self.seen
            try:
                more = os.read(self.terminal, 65536)
            except OSError:  # how Linux says that the far end has closed
                break
            if not more:
                break
            self.seen += more
        return self.seen.decode(errors="replace")

    def finish(self):
        """Send the release; returns the screen, standard output and the exit status."""
        self.process.stdin.write(self.release.read_bytes())
        self.process.stdin.close()
        return self.read(), self.process.stdout.read().decode(), self.process.wait()


@pytest.fixture
def start(tmp_path):
    runs = []

    def launch(*flags):
        runs.append(Run(tmp_path, flags))
        return runs[-1]

    yield launch
    for run in runs:
        with run.process:
            run.process.kill()
        os.close(run.terminal)


def test_a_long_run_shows_progress_and_keeps_it_out_of_the_json(start):
    run = start("--json")
    assert re.search(r"\d%.*rows/s.*left", run.read(until="left"))
    screen, output, status = run.finish()
    assert (status, strict_json(output)["rows"]) == (0, 24)
    assert screen.rindex(HIDE_CURSOR) < screen.rindex(SHOW_CURSOR) < screen.index("negative")


def test_quiet_prints_only_the_result(start):
    screen, output, status = start("--quiet").finish()
    assert (screen, status) == ("", 0)
    assert "score" in output.lower()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_an_interrupted_run_exits_130_and_tidies_up(start, stop, tmp_path):
    run = start()
    run.read(until="left")
    run.process.send_signal(stop)
    screen = run.read()
    assert run.process.wait() == 130
    assert "Traceback" not in screen
    assert screen.rindex(HIDE_CURSOR) < screen.rindex(SHOW_CURSOR)
    assert sorted(os.listdir(tmp_path)) == ["release.csv", "truth.csv"]
