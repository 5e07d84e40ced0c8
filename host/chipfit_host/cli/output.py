"""What commands print and write. Results go to standard output; progress goes to standard error."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chipfit_host.errors import ChipfitError

# Work that ends sooner gets no progress bar, which saves importing one.
_BAR_DELAY_S = 0.2


def report(as_json: bool, text: str, **facts: object) -> None:
    say(json.dumps(facts) if as_json else text)


def say(text: str) -> None:
    """Escapes what the locale cannot show, as standard error does."""
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def write_output(path: Path, content: bytes) -> None:
    """An old file stays whole until the new one is."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    target = path.resolve()
    unfinished = target.with_name(f".{os.getpid()}.chipfit")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(target)
    except OSError as error:
        raise ChipfitError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def byte_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar for a transfer. Call it with the bytes done and the bytes in all."""
    with progress(description) as show:
        yield lambda done, total: show(done, total, f"{done / 1000:.1f}/{total / 1000:.1f} kB")


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int, str], None]]:
    """A bar, shown only on a terminal. Call it with the work done, the work in all, and a remark."""
    due = time.monotonic() + _BAR_DELAY_S if sys.stderr.isatty() else float("inf")
    update = None

    def show(done: int, total: int, remark: str) -> None:
        nonlocal update
        if time.monotonic() >= due:
            update = update or stack.enter_context(_bar(description))
            update(done, total, remark)

    with ExitStack() as stack:
        yield show


@contextmanager
def _bar(description: str) -> Iterator[Callable[[int, int, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    title, remarks = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[remark]}")
    )
    columns = title, BarColumn(), TimeRemainingColumn(), remarks
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None, remark="")
        yield lambda done, total, remark: bar.update(task, completed=done, total=total or None, remark=remark)
