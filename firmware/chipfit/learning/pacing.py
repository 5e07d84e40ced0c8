"""Lets the user's program run between the steps of a long job."""

import time

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import TypeVar

    from chipfit.network.learning.model import Sequential

    Progress = TypeVar("Progress")

# A turn of asyncio costs as much as a small step, so steps are taken until this much time has passed.
_SLICE_US = 1000


def paced(steps: "Generator[object, None, None]", progress: "Progress") -> "Generator[Progress, None, None]":
    """Takes the steps, and yields `progress` after each slice of time. Closing it closes them."""
    # CPython has no ticks, and there any step outlasts a slice.
    has_ticks, start = hasattr(time, "ticks_us"), None
    try:
        for _ in steps:
            if start is None or time.ticks_diff(time.ticks_us(), start) >= _SLICE_US:
                yield progress
                start = time.ticks_us() if has_ticks else None
        yield progress
    finally:
        steps.close()


def paced_fit(
    model: "Sequential", steps: "Generator[None, None, None]", progress: "Progress"
) -> "Generator[Progress, None, None]":
    # MicroPython never closes a dropped generator, and this one may hold a front end's features in a file.
    if model.features:
        if model.last_fit:
            model.last_fit.close()
        model.last_fit = steps
    return paced(steps, progress)
