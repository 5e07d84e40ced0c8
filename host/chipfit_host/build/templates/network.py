"""How a network learns in a module. network/learning/in_module.py gives the parts."""

# pyright: reportPrivateUsage=false
import gc
from array import array

from chipfit import TYPE_CHECKING
from chipfit.declining.learning import thinning_for
from chipfit.learning.error_codes import reported, without_errors
from chipfit.learning.pacing import paced
from chipfit.network.learning.adapting import PLENTY, epochs_for, new_rows
from chipfit.network.learning.regression import _target_moments
from chipfit.network.learning.scaling import input_scaling
from chipfit.network.learning.trainer import DIVERGED_CROSS_ENTROPY
from chipfit.runtime.checks import expect, refusal, whole
from chipfit.runtime.native import word_of
from chipfit.storage.writing import Pieces
from chipfit_host.build.templates.answers import (
    _IS_CLASSIFIER,
    Program,
    _answer,
    _code,
    _codes,
    _n_added,
    classes,
    run,
)
from chipfit_host.build.templates.files import _front, _pair, _read, _verify
from chipfit_host.build.templates.learning import _READY, _checked_answer, _copy_of, _region, _run, _state

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable, Iterator, Sequence
    from typing import BinaryIO

    from chipfit.runtime.samples import Sample

_CAPACITY = 0
_WIDTH = 0
_N_TARGETS = 0
_BATCH = 0
# The classes that it came knowing, and whether it can rehearse one that it has no samples of.
_KNOWN = ()
_HAS_CENTRES = False
# For each number of added classes, the rows of a batch that one pass takes; and whether any are fewer.
_ROWS = ()
_IS_SPLIT = False
_IS_BOUNDED = False
# The numbers of programs. Without _CAN_SHORTEN, there is a step for each number of rows.
_LEARN = 0
_TEACH_SIGNAL = 0
_TALLY = 0
_FETCH = 0
_FIND_CODES = 0
_DROP = 0
_SHOW = 0
_MEASURE = 0
_WIDEN = 0
_BEGIN = 0
_SHUFFLE = 0
_ZERO_GRADIENTS = 0
_UPDATE = 0
_STEPS = 0
_SHORTENING = 0
_START_REHEARSAL = 0
_REHEARSE = 0
_CAN_SHORTEN = False
# The numbers of arrays. The kept values are followed by their targets and their labels.
_COUNT = 0
_VALUES = 0
_TALLIES = 0
_SEEN = 0
_TOTALS = 0
_REHEARSAL_TOTALS = 0
_NOTES = 0
# Those of a scaling that is yet to be fitted: each mean's, followed by that of its factor.
_INPUT_MEANS = 0
_TARGET_MEANS = 0
_job: "Generator | None" = None


def learn(x: "Sample", y: "str | float | Sequence[float]", weight: int = 1) -> None:
    answer = _checked_answer(y, weight)
    _answer(_LEARN, x, answer, weight)
    if _TEACH_SIGNAL:
        _answer(_TEACH_SIGNAL, x, answer)


def train(epochs: int | None = None) -> float | None:
    loss = None
    for loss in _training(epochs):  # noqa: B007
        pass
    return loss


def train_steps(epochs: int | None = None) -> "Iterator[None]":
    return paced(_training(epochs), None)


def _training(epochs: int | None) -> "Generator[float | None, None, None]":
    """Another training ends this one, and so does a new class or file."""
    global _job
    total = _copy_of(_COUNT)[0]
    expect(total, "train()", "some samples", 0)
    epochs = epochs_for(total, _BATCH) if epochs is None else whole("epochs", epochs, 0)
    _end_training()
    _job = _adapting(epochs)
    return _job


def _end_training() -> None:
    if _job:
        _job.close()


def _adapting(epochs: int) -> "Generator[float | None, None, None]":
    lacking = ()
    if _IS_CLASSIFIER:
        lacking = _note_taught(epochs)
    if _FIND_CODES:  # noqa: SIM102
        if run(_code(_FIND_CODES)):
            _drop_errors()
            yield
    if _INPUT_MEANS:  # noqa: SIM102
        if not _copy_of(_READY)[0]:
            _fit_scaling()
            yield
    total = _copy_of(_COUNT)[0]
    if not _codes[_BEGIN]:
        # Its large arrays must not lie among garbage, or the heap would take more of Wi-Fi's memory.
        gc.collect()
        yield
    _run(_BEGIN)
    yield
    if _WIDEN:
        for row in range(total):
            run(_code(_WIDEN), row)
            yield
    if _REHEARSE:  # noqa: SIM102
        if lacking or total < ((_copy_of(_NOTES)[0] if _NOTES else 0) or PLENTY):
            return (yield from _rehearsing(epochs, total))
    if _SHOW:
        yield from _teaching(total)
    yield from _fitting(epochs, total)


def _diverged() -> ValueError:
    return ValueError("training diverged, and stopped with the last finite weights: look for wild samples")


def _note_taught(epochs: int) -> list[str]:
    """Gives the classes that it has learnt, and keeps no samples of."""
    _run(_TALLY)
    tallies, taught = _copy_of(_TALLIES), _state["taught"] or _KNOWN
    lacking = [classes[label] for label in taught if not tallies[label]]
    if lacking and not _HAS_CENTRES:
        raise ValueError(f"training would make it forget {', '.join(lacking)}: learn() some of each first")
    if epochs:
        _state["taught"] = [label for label, count in enumerate(tallies) if count or label in taught]
    return lacking


def _rehearsing(epochs: int, total: int) -> "Generator[float | None, None, None]":
    _run(_START_REHEARSAL)
    totals = _emptied(_REHEARSAL_TOTALS)
    yield
    code, steps, place, seed, loss = _code(_REHEARSE), -(-total // _BATCH), total, 0, None
    for _ in range(epochs):
        for _ in range(steps):
            yield
            if place >= total:
                place, seed = 0, seed + 1
                run(_code(_SHUFFLE), total, total, seed)
            if run(code, place, total):
                raise _diverged()
            place += new_rows(_BATCH)
        loss = _taken(totals) / (steps * _BATCH)
    if _SHOW:
        yield from _teaching(total)
    yield loss


def _emptied(totals: int) -> bytearray:
    """Where the steps add up their losses."""
    content: bytearray = _region(totals).pieces[0]  # type: ignore
    _taken(content)
    return content


def _taken(totals: bytearray) -> float:
    total, totals[:] = array("f", totals)[0], bytes(8)
    return total


def _fitting(epochs: int, total: int) -> "Generator[float | None, None, None]":
    rows, last_batch = _ROWS[_n_added()], (total - 1) % _BATCH + 1
    full = _step(rows, _BATCH)
    yield
    # The last batch may be short, and its last pass shorter still.
    short, last = _step(rows, last_batch) if _IS_SPLIT else full, _step((total - 1) % rows + 1, last_batch)
    totals = _emptied(_TOTALS)
    for epoch in range(1, epochs + 1):
        run(_code(_SHUFFLE), total, total, epoch)
        for first in range(0, total, rows):
            yield
            if _IS_SPLIT:  # noqa: SIM102
                if first % _BATCH == 0:
                    run(_code(_ZERO_GRADIENTS))
            if run(last if first + rows >= total else short if total - first <= last_batch else full, first):
                raise _diverged()
            if _IS_SPLIT:  # noqa: SIM102
                if (first + rows >= total or (first + rows) % _BATCH == 0) and run(_code(_UPDATE)):
                    raise _diverged()
        loss = _taken(totals) / total
        if _IS_BOUNDED:  # noqa: SIM102
            if loss > DIVERGED_CROSS_ENTROPY:
                raise _diverged()
        yield loss


def _step(rows: int, batch: int) -> array:
    """The program for so many rows of a batch."""
    if _CAN_SHORTEN:
        code, table = _code(_STEPS), _code(_SHORTENING)
        code = code if batch == rows == _BATCH else code[:]
        for at in range(0, len(table), 2):
            code[table[at]] = table[at + 1] * rows or word_of(1 / batch)
        return code
    else:
        return _code(_STEPS + rows - 1)


def _teaching(total: int) -> "Iterator[None]":
    """The decliner's two passes. The second must draw the same rows, so the first leaves no marks."""
    marks, thinning = _region(_SEEN).pieces[0], thinning_for(total)  # type: ignore
    before = marks[:]
    for number in (_SHOW, _MEASURE):
        marks[:] = before
        for row in range(total):
            run(_code(number), row, thinning)
            yield


class _Kept:
    """Some of the kept samples, with as much of a Dataset as the library's scaling and error codes need."""

    n_features, n_targets = _WIDTH, _N_TARGETS
    typecode, values, answers = "f", None, array("f")

    def __init__(self, rows: "Sequence[int] | None" = None) -> None:
        self.rows = range(_copy_of(_COUNT)[0]) if rows is None else rows
        self.n_classes = len(_copy_of(_TALLIES))

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, places: "Iterable[int]") -> "_Kept":
        return _Kept([self.rows[place] for place in places])

    def samples(self) -> "Iterator[tuple[array, array | int]]":
        x, targets, code = array("f", bytes(4 * _WIDTH)), array("f", bytes(4 * _N_TARGETS)), _code(_FETCH)
        labels = _copy_of(_VALUES + 2)
        for row in self.rows:
            run(code, row, x, targets)
            yield x, targets or labels[row]


def sweep(data: _Kept, operations: list, gives_targets: bool) -> None:
    program = Program(*operations)
    for x, answer in data.samples():
        if (status := run(program.code, x, answer)) < 0:
            raise refusal(status)


def _drop_errors() -> None:
    kept = _Kept()
    believed = without_errors(kept).rows  # type: ignore
    for row in reversed(kept.rows):
        if row not in believed:
            run(_code(_DROP), row)
    reported(len(kept) - len(believed))


def _fit_scaling() -> None:
    def put(number: int, *arrays: array) -> None:
        for place, values in enumerate(arrays):
            _region(number + place).pieces[0][:] = bytes(values)  # type: ignore

    if _TARGET_MEANS:
        means, deviations = _target_moments(_Kept())  # type: ignore
        put(_TARGET_MEANS, means, array("f", [value or 1 for value in deviations]))
    put(_INPUT_MEANS, *input_scaling(_Kept(), _region(_INPUT_MEANS).count))  # type: ignore


def _kept(count: int) -> tuple[Pieces, ...]:
    """The values, targets and labels of the first so many."""
    regions = [_region(_VALUES + place) for place in range(3)]
    return tuple([_front(region, region.count // _CAPACITY * count) for region in regions])


def _more_fields() -> dict:
    return {"kept": _kept(_copy_of(_COUNT)[0])}


def _load_more(file: "BinaryIO", stored: dict) -> None:
    """A file that the library saved has no kept samples."""
    count, pairs = whole("samples", stored["kept"][2].count, 0, _CAPACITY) if "kept" in stored else 0, []
    last_class = len(stored["classes"]) - 1 if _IS_CLASSIFIER else 0
    if count:
        _pair(_kept(count), stored["kept"], pairs)
        file.seek(pairs[2][1].start)
        # Machine code checks no index.
        whole("class", max(array("H", file.read(2 * count))), 0, last_class)
    _verify(file, pairs)
    _state["taught"] = [whole("class", label, 0, last_class) for label in stored["taught"]]
    _read(file, pairs)
    _region(_COUNT).pieces[0][:] = bytes(array("i", (count,)))  # type: ignore
