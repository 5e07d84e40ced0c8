"""Keeps virtual boards between jobs, as installing chipfit on one takes longer than most jobs do."""

import atexit
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.device.link.link import Link

# By process, since a fork's child must leave its parent's boards alone.
_idle = defaultdict[int, list[tuple[BoardOptions, Link, ExitStack]]](list)
_idle_lock, _real_board_lock = threading.Lock(), threading.Lock()


@contextmanager
def borrow_board(options: BoardOptions) -> Iterator[Link]:
    """As `open_board`, from any thread. The job must leave no files."""
    if options.port:
        with _real_board_lock, open_board(options) as link:
            yield link
        return
    idle = _idle[os.getpid()]
    with ExitStack() as stack:
        with _idle_lock:
            spare = idle.pop() if idle else None
        if spare and spare[0] == options:
            link = spare[1]
            stack.push(spare[2])
            link.soft_reset()
        else:
            if spare:
                spare[2].close()
            link = stack.enter_context(open_board(options))
        yield link
        # A board whose job failed is not kept.
        idle.append((options, link, stack.pop_all()))


@atexit.register
def _stop_idle_boards() -> None:
    for _, _, stack in _idle[os.getpid()]:
        stack.close()
