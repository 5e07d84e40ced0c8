"""How long the workloads take: on a board, and in scikit-learn."""

import time
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

import numpy as np

from chipfit_host.device import onboard
from chipfit_host.device.link.link import Link
from chipfit_host.device.onboard import workloads
from chipfit_host.errors import BoardError

Result = TypeVar("Result")

LEAST_US = 50_000
_SKLEARN_EPOCHS = 20


def unless_out_of_memory(link: Link, work: Callable[[], Result]) -> Result | None:
    """What the work gives, starting from an empty heap, or None if that is too small."""
    link.soft_reset()
    try:
        return work()
    except BoardError as error:
        if not error.kind.endswith("MemoryError"):
            raise
        return None


def load(link: Link, *modules: str) -> None:
    """Runs the stopwatch and these files of onboard/, in the board's main namespace."""
    for name in ("stopwatch", *modules):
        link.exec(onboard.source(name))


def timed(link: Link, expression: str, *modules: str) -> float:
    load(link, *modules)
    return link.eval(expression)


def board_times(link: Link, names: Iterable[str]) -> dict[str, dict[str, float] | None]:
    # Python kernels are so slow that one step tells enough.
    is_slow = link.eval("__import__('chipfit').backend()") == "python"
    extent = (workloads.BATCH, 0) if is_slow else (workloads.SAMPLES, LEAST_US)

    def times(name: str) -> dict[str, float]:
        load(link, "workloads")
        return link.eval(f"times_us({name!r}, *{extent})")

    return {name: unless_out_of_memory(link, partial(times, name)) for name in names}


def sklearn_step_us(name: str) -> float | None:
    """The best of three runs. None for a network that MLPClassifier cannot express."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    if name not in workloads.MLP_SIZES:
        return None
    inputs, *hidden, classes = workloads.MLP_SIZES[name]
    x = np.fromiter(workloads.Noise(workloads.SAMPLES * inputs), np.float32).reshape(-1, inputs)
    y = np.arange(workloads.SAMPLES) % classes
    times = []
    for _ in range(3):
        model = MLPClassifier(hidden, alpha=0, max_iter=_SKLEARN_EPOCHS, random_state=0)
        model.set_params(batch_size=workloads.BATCH, n_iter_no_change=_SKLEARN_EPOCHS)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            start = time.perf_counter()
            model.fit(x, y)
            times.append((time.perf_counter() - start) / (model.n_iter_ * workloads.STEPS))
    return min(times) * 1e6
