"""How a kind learns in a module if its programs are all there is to it.

`learn` is given a sample and, for a classifier, its class. `train` is optional.
"""

# pyright: reportPrivateUsage=false
from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import class_index, expect, refusal
from chipfit_host.build.templates.answers import _answer, _code, _monitor, classes, run

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.runtime.samples import Sample
    from chipfit.signal.monitor import Monitor

_LEARN = 0
_TRAIN = 0
_TAKES_LABELS = False
# Whether it takes a signal, and follows that as it drifts.
_FOLLOWS = False
# For a status that one of those two ends with, the text of the error.
_REFUSALS: dict[int, str] = {}


def _refuse_any(status: int) -> None:
    if status < 0:
        raise refusal(status)
    if status in _REFUSALS:
        raise ValueError(_REFUSALS[status])


def learn(x: "Sample", y: int | str | None = None, weight: int = 1) -> None:
    expect(weight == 1, "weight", "1, as this kind of model counts every sample once", weight)
    _refuse_any(_answer(_LEARN, x, class_index(y, classes) if _TAKES_LABELS else None))  # type: ignore


def train(epochs: int | None = None) -> None:
    if _TRAIN:
        _refuse_any(run(_code(_TRAIN)))
    else:
        pass


def train_steps(epochs: int | None = None) -> "Iterator[None]":
    yield train()


if _FOLLOWS:

    def monitor(**options: float) -> "Monitor":
        following = _monitor(options)
        following.learn = learn
        return following
