"""What commands print. Results go to standard output; progress goes to standard error."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def report(as_json: bool, text: str, **facts: object) -> None:
    print(json.dumps(facts) if as_json else text)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@contextmanager
def byte_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A bar for a transfer, shown only on a terminal. Call it with the bytes done and the bytes in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
