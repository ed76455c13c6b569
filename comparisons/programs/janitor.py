"""Clears up after a process that runs programs, however that process ends. It is run as a script.

The one argument is a folder. Standard input names the program that is running, by its process group or 0, a
line at a time. When the input closes, the group is killed and the folder is removed.
"""

import contextlib
import os
import shutil
import signal
import sys


def _watch(folder: str) -> None:
    group = 0

    def kill(*_: object) -> None:
        if group:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # which a terminal sends to us, not to it
        signal.signal(number, kill)
    if os.fork():  # a worker is killed along with all its descendants, so stop being one
        return
    for line in sys.stdin:
        group = int(line)
    kill()
    for _ in range(3):  # a dying program may still add a file
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
