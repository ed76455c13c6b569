"""Where a thread runs a program: a temporary folder and one process, neither of which outlives it."""

import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bentcoin.samplers.functions.users import SamplerError

KEPT_BYTES, SHOWN_LINES = 8_000, 20
_DECLINED = re.compile(r"Not supported: *(.+)")
_THREAD = threading.local()


class Workspace:
    """A folder for a program's files. `owner` says which program, and `seconds` how long a run may take."""

    def __init__(self, owner: str) -> None:
        self.owner, self.seconds = owner, 0.0
        self.folder = Path(tempfile.mkdtemp(prefix="bentcoin-")).resolve()
        self.output = self.folder / "output"
        self._process: subprocess.Popen[bytes] | None = None
        self._said = b""
        script = Path(__file__).with_name("janitor.py")
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", script, self.folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._janitor.wait()  # for the half of it that ends at once

    def __del__(self) -> None:
        with suppress(Exception):  # while Python exits; the janitor then does the same
            self._stop()
            shutil.rmtree(self.folder)
            self._janitor.communicate()

    def write(self, name: str, text: str) -> Path:
        """A file in the folder."""
        (self.folder / name).write_text(text, "utf-8")
        return self.folder / name

    def run(self, arguments: Sequence[str | Path], cwd: Path) -> None:
        """Run a program to its end."""
        self._attend(arguments, cwd, None)

    def ask(self, arguments: Sequence[str | Path], cwd: Path, request: str) -> None:
        """Send a request to a program that stays alive. It prints the folder's path when it is done."""
        self._attend(arguments, cwd, request)

    def failure(self, what: str) -> Exception:
        """The error to raise, with the program's last output."""
        said = self._said.decode("utf-8", "replace")
        if declined := _DECLINED.search(said):
            return NotImplementedError(declined[1].strip())
        lines = [line for line in said.splitlines() if line.strip() and line != str(self.folder)]
        output = "\n".join(["Its last output:", *lines[-SHOWN_LINES:]]) if lines else "It printed nothing."
        return SamplerError(f"The program {what.rstrip('.')}. {output}")

    def _attend(self, arguments: Sequence[str | Path], cwd: Path, request: str | None) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        self._said, answered = b"", False
        try:
            if self._process is None or self._process.poll() is not None:
                self._stop()
                self._process = self._start(arguments, cwd, request is not None)
                self._tell_janitor(self._process.pid)
            if self._process.stdin and request:
                with suppress(BrokenPipeError):  # its output will say why
                    self._process.stdin.write(request.encode())
            answered = self._listen(self._process)
            if not answered and ((code := self._process.returncode) or request):
                how = f"crashed ({signal.strsignal(-code)})" if code < 0 else f"ended with exit code {code}"
                raise self.failure(how)
        finally:
            if not answered:
                self._stop()

    def _start(self, arguments: Sequence[str | Path], cwd: Path, serves: bool) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                arguments,
                bufsize=0,
                stdin=subprocess.PIPE if serves else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=cwd,
                env={**os.environ, "TMPDIR": str(self.folder)},
                start_new_session=True,  # so that whatever it starts can be killed with it
            )
        except OSError as error:
            raise SamplerError(f"Cannot run {arguments[0]}: {error.strerror}.") from None

    def _listen(self, process: subprocess.Popen[bytes]) -> bool:
        """Keep its latest output until it answers, which gives True, or ends."""
        assert process.stdout is not None
        deadline, done = time.monotonic() + self.seconds, f"{self.folder.name}\n".encode()
        while time.monotonic() < deadline:
            ended = process.poll() is not None  # asked first, so that all that it printed is still read
            ready = select.select([process.stdout], [], [], 0 if ended else 0.2)[0]
            if ready and (more := process.stdout.read(2**16)):
                self._said = (self._said + more)[-KEPT_BYTES:]
                if process.stdin and self._said.endswith(done):
                    return True
            elif ended:
                return False
            else:
                time.sleep(0.001)
        raise self.failure(
            f"seems to hang: it did not finish within {self.seconds:.0f} s (--timeout allows more)"
        )

    def _stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with suppress(OSError), process:  # which closes its pipes, and waits for it
                os.killpg(process.pid, signal.SIGKILL)
            self._tell_janitor(0)

    def _tell_janitor(self, group: int) -> None:
        assert self._janitor.stdin is not None
        with suppress(BrokenPipeError):
            self._janitor.stdin.write(b"%d\n" % group)


def workspace(owner: str, seconds: float) -> Workspace:
    """This thread's own. It is kept until the thread ends, or turns to another program."""
    if getattr(getattr(_THREAD, "workspace", None), "owner", None) != owner:
        _THREAD.workspace = Workspace(owner)
    _THREAD.workspace.seconds = seconds
    return _THREAD.workspace
