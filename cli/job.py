"""What surrounds every command: progress, workers, the output folder, errors and the exit status."""

import shlex
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import typer

from bentcoin.cli.options import Output, Running

if TYPE_CHECKING:
    from bentcoin.comparisons.result import Result

STATUS = {"pass": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 2, 4, 130


def say(message: str) -> None:
    """Write to standard error, which leaves standard output to the results."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def exit_status() -> Iterator[None]:
    """Turn whatever goes wrong into a message and a status."""
    try:
        from bentcoin.models import InputError
        from bentcoin.samplers.running.workers import plain_interrupts

        try:
            with plain_interrupts():
                yield
        except InputError as error:
            say(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
    except typer.Exit:
        raise
    except MemoryError:
        say("Error: there is not enough memory for this. Use less data, or fewer topics, chains or draws.")
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        say("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None
    except BrokenPipeError:  # the reader has gone, as `head` does; typer ends quietly
        raise
    except Exception:
        say(f"{traceback.format_exc()}Internal error: a fault in bentcoin, or in a model of your own.")
        raise typer.Exit(INTERNAL_ERROR) from None


class Job:
    """One run of a command. Its folder is reserved before any work, and filled in one step at the end."""

    def __init__(self, stack: ExitStack, output: Output, stem: str | None, names: tuple[str, ...]) -> None:
        from bentcoin.formats import OutputFolder, default_folder

        self._stack, self._output, self._bars = stack, output, stack.enter_context(ExitStack())
        path = output.out or (default_folder(stem) if stem else None)
        names += ("results.json",) + ("index.html",) * (not output.no_report)
        self.folder = None if path is None else stack.enter_context(OutputFolder(path, names))

    def settings(self, running: Running) -> dict[str, Any]:
        """The seed, workers and progress bar, as the API takes them."""
        executor = None if running.scheduler is None else self._dask(running.scheduler)
        return {
            "seed": running.seed,
            "jobs": running.jobs,
            "executor": executor,
            "progress": self._progress(),
        }

    def _dask(self, address: str) -> Any:
        from bentcoin.models import InputError
        from bentcoin.samplers.functions.peers import require_extra

        require_extra("distributed", "dask")
        from distributed import Client

        try:
            client = self._stack.enter_context(Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        return client.get_executor(pure=False)

    def _progress(self) -> Callable[[str, float, float], None]:
        from bentcoin.samplers.protocol import silent

        if not sys.stderr.isatty():
            return silent
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        bars = self._bars.enter_context(Progress(console=Console(stderr=True), transient=True))
        bar, shown = bars.add_task("Starting", total=None), [""]

        def update(task: str, done: float, total: float) -> None:
            if shown != [task]:
                shown[0] = task
                bars.reset(bar)
            bars.update(bar, description=escape(task), completed=done, total=total)

        return update

    def finish(self, result: "Result", **extra: Any) -> None:
        """Write the outputs, print the result, and exit with the verdict's status."""
        from bentcoin.formats import results_text, write_results

        record: dict[str, Any] = result.to_json() | {
            "command": shlex.join(["bentcoin", *sys.argv[1:]]),
            **extra,
        }
        if self.folder:
            files = {**result.files(), "results.json": lambda path: write_results(path, record)}
            if not self._output.no_report:
                from bentcoin.reports import write_report

                files["index.html"] = lambda path: write_report(record, path)
            self.folder.publish(files)
        self._bars.close()
        for note in result.run.data.notes if result.run.data else ():
            say(note)
        print(results_text(record).rstrip() if self._output.json else result.summary(), flush=True)
        if self.folder:
            say(f"Wrote {self.folder.path / ('results.json' if self._output.no_report else 'index.html')}")
        raise typer.Exit(STATUS[record.get("verdict", "pass")])


@contextmanager
def job(output: Output, stem: str | None, *names: str) -> Iterator[Job]:
    """Run a command that writes `names`, by default into a new folder named `stem`, or with none nowhere."""
    with exit_status(), ExitStack() as stack:
        yield Job(stack, output, stem, names)
