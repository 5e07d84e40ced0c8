"""The one rule by which a sample is left out. Size alone never is a reason, since rare events are large too.

A sample is a sensor's error if all of these hold:
- It has an error code, such as 65535 or -127, far beyond the range of the ordinary samples.
- None of its other values is far. A far input with a far target is a real event.
- Such samples do not outnumber the ordinary ones of their class. Otherwise that is what the class is like.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.program import Given, Program, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.program import Code

    # Of the ordinary samples: each value's least and greatest, and the count of each class and then of all.
    Ranges = tuple[array, array, array]

_kernels = load_kernels("learning.error_code_kernels")
# `chipfit train` knows the report by this.
REPORT = "Samples left out for a sensor's error code: "


def record_judging(ordinary: "Ranges") -> list[tuple]:
    """Operations that are given a row, and end with the status 1 if only error codes in it are far."""
    return [(_kernels.is_error, Given("f")) + ordinary + (len(ordinary[2]) - 1,)]


def errors_by(judging: "Code", rows: "Iterable[tuple]", counts: array) -> set[int]:
    """The places of the errors among rows, each of which is followed by its class."""
    by_class = {}
    for place, row in enumerate(rows):
        if run(judging, row[0]):
            by_class.setdefault(row[1], []).append(place)
    return {place for label, places in by_class.items() if len(places) <= counts[label] for place in places}


def without_errors(
    data: "Dataset", earlier: "Ranges | None" = None, mapping: array | None = None
) -> "Dataset":
    """The dataset's other samples. A row is a sample and then its targets.

    What a model learnt `earlier` counts as evidence too, and `mapping` turns the labels into its classes.
    """
    if not _may_have_codes(data):
        return data
    width = data.n_features + data.n_targets
    counts = earlier[2][:] if earlier else zeros(max(data.n_classes, 1) + 1, "i")
    if earlier and counts[-1]:
        low, high = earlier[0][:], earlier[1][:]
    else:
        low, high = array("f", [1e30] * width), array("f", [-1e30] * width)
    widening, has_codes = Program((_kernels.widen, Given("f"), low, high)), False
    for row, label in _rows(data, mapping):
        if run(widening.code, row):
            has_codes = True
        else:
            counts[label] += 1
            counts[-1] += 1
    judging = Program(*record_judging((low, high, counts)))
    errors = has_codes and errors_by(judging.code, _rows(data, mapping), counts)
    return data.subset(place for place in range(len(data)) if place not in errors) if errors else data


def for_regression(train: "Dataset", val: "Dataset | None") -> "tuple[Dataset, Dataset | None]":
    """What a network learns amounts from. One that learns classes keeps all, as its tails are enough."""
    believed = without_errors(train)
    reported(len(train) - len(believed))
    if val is None:
        return believed, None
    believed_val = without_errors(val)
    if believed_val is not val:
        print("Validation samples left out for a sensor's error code:", len(val) - len(believed_val))
    return believed, believed_val


def reported(count: int) -> int:
    if count:
        print(REPORT + str(count))
    return count


def _may_have_codes(data: "Dataset") -> bool:
    """A quick look, which spares most datasets a pass."""
    finding = Program((_kernels.find_code, Given("f")))
    if data.n_targets and run(finding.code, data.answers):
        return True
    # Bytes near zero cannot hold any code.
    if data.typecode == "B" and abs(data.offset) < 100:
        return False
    return data.typecode != "f" or not data.values or run(finding.code, data.values) != 0


def _rows(data: "Dataset", mapping: array | None) -> "Iterator[tuple[array, int]]":
    for x, answer in data.samples():
        yield (x + answer, 0) if data.n_targets else (x, mapping[answer] if mapping else answer or 0)
