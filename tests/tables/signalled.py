"""Run the command line, and send it a signal just before one of its changes to a folder.

Usage: SIGNAL STEP FOLDER ARGUMENTS... A step of 0 sends none, and prints how many there are.
"""

import os
import signal
import sys
from itertools import count

from fastscore.cli.main import main

name, step, folder, *arguments = sys.argv[1:]
steps = count(1)


def watch(event, details):
    if event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "open", "shutil.rmtree"):
        removes = event in ("os.remove", "os.rmdir")  # These come with relative names.
        if (removes or str(details[0]).startswith(folder)) and next(steps) == int(step):
            os.kill(os.getpid(), getattr(signal, name))


signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
sys.addaudithook(watch)
status = main(arguments)
sys.stdout.write(f"\n{next(steps) - 1}\n")
sys.exit(status)
