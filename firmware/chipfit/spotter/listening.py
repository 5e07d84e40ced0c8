"""A monitor that matches takes against the stream itself, with no trigger."""

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import refusal
from chipfit.runtime.program import run
from chipfit.signal.monitor import Monitor
from chipfit.signal.window import Window

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.runtime.program import Code

    # The names; the code that hears one frame's readings; and the code that forgets what was heard.
    Hearing = tuple[list[str], Code, Code]


class _SoundWindow(Window):
    """Starts with 16 bits, short as it is. The 2.5 kB that this saves keep the heap from doubling."""

    _most_floats = 0


class Listener(Monitor):
    def __init__(
        self, hearing: "Callable[[], Hearing]", length: int, hop: int, rate_hz: float | None
    ) -> None:
        """`hearing` gives the same tuple until the model changes."""
        self._hearing, self._current, self._shape = hearing, None, (1, length)
        super().__init__(_SoundWindow(1, length, hop), self._hear, rate_hz, 0, None, self._follow()[0])

    def reset(self) -> None:
        super().reset()
        run(self._follow()[2])

    def _follow(self) -> "Hearing":
        hearing = self._hearing()
        if hearing is not self._current:
            self._current = hearing
            run(hearing[2])
        return hearing

    def _hear(self, window: Window) -> str | None:
        hearing = self._follow()
        status = run(hearing[1], window.full(self._shape))
        if status < 0:
            raise refusal(status)
        return hearing[0][status - 1] if status else None
