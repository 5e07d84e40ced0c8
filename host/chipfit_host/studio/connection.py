"""Keeps a board connected on a thread of its own, and runs other threads' jobs on it in turn."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from chipfit_host.device.firmware import identify
from chipfit_host.device.link.link import Link, OnLine
from chipfit_host.device.link.protocol import CTRL_C
from chipfit_host.errors import BoardError, ChipfitError, LinkError

Result = TypeVar("Result")
_RETRY_S = 1.0
_LOG_LINES = 200
_CONNECTING, _RELEASED = "Connecting to the board.", "The studio has let go of the board."


class Stopped(ChipfitError):
    """By Ctrl-C."""


class Connection(ABC):
    """All talk with the board is on the thread that calls `serve`. Other threads `ask`, and read."""

    def __init__(self, port: str, is_virtual: bool) -> None:
        self.port, self.is_virtual = port, is_virtual
        self.trouble: str | None = _CONNECTING
        """Why there is no connection."""
        self.is_released = self.is_idle = False
        self.log: deque[str] = deque(maxlen=_LOG_LINES)
        self._jobs: SimpleQueue[tuple[Callable[[], object], Future]] = SimpleQueue()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._may_interrupt = self._must_stop = False

    @abstractmethod
    def open(self) -> str:
        """Prepares a board that has just been connected, and says what is on it."""

    @abstractmethod
    def idle(self) -> None:
        """What the board does between jobs. The next job stops it."""

    def connect(self) -> str:
        self.link = Link(self.port, is_virtual=self.is_virtual)
        try:
            identify(self.link).require_supported()
            found = self.open()
        except BaseException:
            self.link.close()
            raise
        self.trouble = None
        return found

    def serve(self, finish: Callable[[Link], None], must_finish: bool) -> None:
        """From the first `connect` until `close`. It waits for a board that goes away."""
        while not self._closing.is_set():
            try:
                if self.trouble and not self.is_released:
                    self.log.append(f"Connected again. {self.connect()}")
                if not self.trouble:
                    self._work()
            except (ChipfitError, OSError) as error:
                if not self.trouble:
                    self.log.append(str(error))
                self.trouble = str(error)
            while not self._jobs.empty():
                if (future := self._jobs.get()[1]).set_running_or_notify_cancel():
                    future.set_exception(ChipfitError(self.trouble or _RELEASED))
            if self.trouble:
                self.pause()
        if self.trouble and must_finish:
            self.connect()
        if not self.trouble:
            with self.link:
                self.tidy()
                finish(self.link)

    @abstractmethod
    def tidy(self) -> None:
        """Before the board is left for good."""

    def pause(self) -> None:
        self._closing.wait(_RETRY_S)

    def ask(self, job: Callable[[], Result]) -> Future[Result]:
        self._jobs.put((job, future := Future[Result]()))
        self._interrupt()
        return future

    def stop(self) -> None:
        self._must_stop = True
        self._interrupt()

    def release(self, is_released: bool) -> None:
        self.is_released = is_released
        self.stop()

    def close(self) -> None:
        self._closing.set()
        self.stop()

    def eval(self, expression: str, on_line: OnLine) -> Any:
        """It can be stopped once `on_line` has called `allow_interrupt`."""
        try:
            return self.link.eval(expression, on_line)
        except BoardError as error:
            if error.kind == "KeyboardInterrupt":
                raise Stopped from None
            raise
        finally:
            with self._lock:
                self._may_interrupt = False

    def allow_interrupt(self) -> None:
        """An earlier Ctrl-C could land in the code while that is being sent."""
        self._may_interrupt = True
        self._interrupt()

    def _interrupt(self) -> None:
        with self._lock, suppress(OSError):
            must_leave = self._must_stop or self.is_released or self._closing.is_set()
            if self._may_interrupt and (must_leave or (self.is_idle and not self._jobs.empty())):
                self._may_interrupt = False
                self.link.transport.write(CTRL_C)

    def _work(self) -> None:
        try:
            while not (self._closing.is_set() or self.is_released):
                self._must_stop, self.is_idle = False, self._jobs.empty()
                if self.is_idle:
                    self.idle()
                else:
                    self._do(*self._jobs.get())
        except BaseException:
            self.link.close()
            raise
        if self.is_released:
            self.link.close()
            self.trouble = _RELEASED

    def _do(self, job: Callable[[], object], future: Future) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
                if isinstance(error, LinkError):
                    raise
