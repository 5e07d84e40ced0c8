"""How SEFR, LDA and Ridge learn in a module. linear/learning_module.py gives the parts."""

# pyright: reportPrivateUsage=false
from array import array

from chipfit import TYPE_CHECKING
from chipfit.linear.learning import MOST_WAITING
from chipfit.linear.learning_datasets import mean_size, weight_for
from chipfit.linear.learning_unusual import judge
from chipfit.linear.model import MOST_WEIGHT
from chipfit.ridge.learning import require_two_samples
from chipfit.runtime.checks import class_index, expect, whole
from chipfit.sefr.learning_refinement import require_every_class, require_trained_classes
from chipfit_host.build.templates.answers import _IS_CLASSIFIER, _answer, _code, _codes, classes
from chipfit_host.build.templates.files import _pair, _pieces, _read, _verify
from chipfit_host.build.templates.learning import _checked_answer, _copy_of, _forget_programs, _run, _state

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import BinaryIO

    from chipfit.runtime.samples import Sample

# As in linear/model.py.
_TRAINED = 2
# The numbers of programs,
_LEARN = 0
_TEACH_SIGNAL = 0
_JUDGE = 0
_BELIEVE = 0
_TRAIN = 0
_BEGIN_REFINE = 0
_REFINE = 0
_END_REFINE = 0
# and of arrays. The last counts the samples of a refinement.
_ROW = 0
_LABEL = 0
_COUNTS = 0
_OLD_SIZES = 0
_BIASES = 0
_REFINED = 0
_waiting: list[tuple[array, int, int]] = []


def _require_ready() -> None:
    if not _state["stage"]:
        raise ValueError("this model has no weights yet: call train() first")


def learn(x: "Sample", y: "str | float | Sequence[float]", weight: int = 1) -> None:
    answer = _checked_answer(y, weight)
    is_doubtful = _answer(_LEARN, x, answer, weight)
    if _TEACH_SIGNAL:
        _answer(_TEACH_SIGNAL, x, answer)
    if is_doubtful:
        _waiting.append((_copy_of(_ROW), _copy_of(_LABEL)[0], weight))
        if len(_waiting) >= MOST_WAITING:
            _judge_waiting()


def adapting_weight(count: int) -> int:
    """That which the library's `adapt` gives to so many new samples a class."""
    return weight_for(mean_size(_copy_of(_OLD_SIZES)), whole("count", count))


def _judge_waiting() -> None:
    if _waiting:
        _state["left_out"] += judge(_waiting, _copy_of(_COUNTS), _code(_JUDGE), _code(_BELIEVE))


def train(epochs: int | None = None) -> None:
    counts = _copy_of(_COUNTS)
    for _, label, weight in _waiting:
        counts[label] += weight
    if _IS_CLASSIFIER:
        seen = [name for name, count in zip(classes, counts) if count]
        expect(len(seen) > 1, "train()", "samples of two classes", seen)
    else:
        require_two_samples(counts[0])
    _judge_waiting()
    _run(_TRAIN)
    _state["stage"] = _TRAINED
    if _REFINE:
        _end_refinement(False)


def train_steps(epochs: int | None = None) -> "Iterator[None]":
    yield train()


if _REFINE:

    def begin_refine() -> None:
        _require_ready()
        require_trained_classes(_copy_of(_BIASES), _copy_of(_COUNTS))
        _forget_programs()
        _run(_BEGIN_REFINE)

    def refine(x: "Sample", label: int | str) -> None:
        _require_refinement()
        _answer(_REFINE, x, class_index(label, classes))

    def end_refine() -> None:
        _require_refinement()
        require_every_class(_copy_of(_REFINED))
        _run(_END_REFINE)
        _end_refinement(True)

    def _require_refinement() -> None:
        if not _codes[_BEGIN_REFINE]:
            raise ValueError("call begin_refine() first")

    def _end_refinement(is_refined: bool) -> None:
        _state["refined"], _codes[_BEGIN_REFINE] = is_refined, None


def _more_fields() -> dict:
    return {"waiting": [(_pieces(row), label, weight) for row, label, weight in _waiting]}


def _load_more(file: "BinaryIO", stored: dict) -> None:
    waiting, pairs = [], []
    for row, label, weight in [(own + [1])[:3] for own in stored.get("waiting", ())]:
        last_class = len(stored["classes"]) - 1 if _IS_CLASSIFIER else 0
        waiting.append(
            (_copy_of(_ROW), whole("class", label, 0, last_class), whole("weight", weight, 1, MOST_WEIGHT))
        )
        _pair(_pieces(waiting[-1][0]), row, pairs)
    _verify(file, pairs)
    state = {name: whole(name, stored.get(name, 0), 0) for name in _state}
    if _IS_CLASSIFIER:
        expect(state["stage"] in (0, _TRAINED), "weights", "learnt ones", "given ones")
    _read(file, pairs)
    _state.update(state)
    _waiting[:] = waiting
