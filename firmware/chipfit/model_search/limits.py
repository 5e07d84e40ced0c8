"""What a search may spend, and what its result may cost."""

import time

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import real, whole

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd


class Skip(Exception):
    """Ends a candidate, for the reason given."""


class TooLarge(Skip):
    pass


class Limits:
    def __init__(self, seconds: float | None, max_bytes: int | None, max_instructions: int | None) -> None:
        self._start = time.time_ns()
        self.seconds = None if seconds is None else real("seconds", seconds, 1e-3)
        self.bytes = None if max_bytes is None else whole("max_bytes", max_bytes, 1, 1 << 40)
        self.instructions = (
            None if max_instructions is None else whole("max_instructions", max_instructions, 1, 1 << 40)
        )

    def now(self) -> float:
        """Seconds since the search began."""
        return (time.time_ns() - self._start) / 1e9

    def check_time(self, needed: float) -> None:
        if self.seconds and self.now() + needed > self.seconds:
            raise Skip("out of time")

    def check_size(self, size: int, instructions: int) -> None:
        if self.bytes and size > self.bytes:
            raise TooLarge("too many bytes")
        if self.instructions and instructions > self.instructions:
            raise TooLarge("too many instructions")


class _NoModel:
    """Stands behind a front end whose own cost is wanted."""

    classes = None

    def record_answer(self, _: str) -> list:
        return []

    def to_fields(self) -> dict:
        return {}


def cost_of_front_end(features: "FrontEnd") -> tuple[int, int]:
    """The bytes and instructions that it adds to a prediction, at most."""
    from chipfit.model_search.cost.estimate import Cost

    cost = Cost(_NoModel(), features)  # type: ignore
    return cost.ram_bytes, cost.instructions


def cost_of_model(model: "Model") -> tuple[int, int]:
    """Of one that was trained with no decliner, as if it had one."""
    from chipfit.model_search.cost.estimate import Cost

    if model.classes and not (getattr(model, "declines", True) or model.decliner):
        from chipfit.declining.model import Decliner

        sizes = (model.n_decline_values(), model.n_outputs)
        model.decliner = Decliner(*sizes + (Decliner.slots_for(*sizes),))
    cost = Cost(model)
    return cost.ram_bytes, cost.instructions
