"""Copies a dataset's own rows, in the narrowest type that loses nothing: to RAM, or to a file."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, class_names, whole
from chipfit.runtime.program import Given, Program, core, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from chipfit.storage.writing import Pieces

_kernels = load_kernels("data.copying_kernels")
_STORED_FORM = ("values", "typecode", "offset", "extent", "answers", "groups")


def narrowest(data: Dataset) -> tuple[str, int]:
    """A type code, and the offset to take from each value."""
    if data.typecode != "f" or not len(data):
        return data.typecode, data.offset
    ends, x = array("i", (1 << 24, -1 << 24)), zeros(data.n_features)
    program = Program((core.take, Given("f"), x, len(x)), (_kernels.whole_range, ends, x, len(x)))
    for sample, _ in data.samples():
        if run(program.code, sample):
            return "f", 0
    return type_for(ends[0], ends[1])


def type_for(lowest: int, highest: int) -> tuple[str, int]:
    """The narrowest form for whole numbers in this range."""
    return (
        ("B", lowest) if highest - lowest < 256 else ("H", lowest) if highest - lowest < 65536 else ("f", 0)
    )


def packed_rows(data: Dataset, typecode: str, offset: int) -> "Iterator[array]":
    """Each sample in that form, in one reused array."""
    x, row = zeros(data.n_features), zeros(data.n_features, typecode)
    operations: list = [(core.take, Given("f"), row if typecode == "f" else x, len(x))]
    if typecode != "f":
        operations.append(
            (_kernels.pack_bytes if typecode == "B" else _kernels.pack_shorts, row, x, len(x), offset)
        )
    program = Program(*operations)
    for sample, _ in data.samples():
        if run(program.code, sample):
            raise ValueError("the dataset holds NaN or infinity")
        yield row


def joined(rows: "Iterable[array]", count: int, width: int, typecode: str = "f") -> array:
    return filled(zeros(count * width, typecode), rows)


def filled(values: array, rows: "Iterable[array]") -> array:
    """Copies the rows to its start, one after another."""
    view, end = memoryview(values), 0
    for row in rows:
        start, end = end, end + len(row)
        # Assigning to a slice of the whole would have MicroPython move all that follows it, for each row.
        view[start:end][:] = row
    return values


def own_rows(data: Dataset) -> dict[str, array | None]:
    """Copies of the answers and the groups of the dataset's own rows. The latter only if it has any."""
    fields = {"answers": _own(data, data.answers, data.n_targets or 1, "f" if data.n_targets else "H")}
    if data.groups is not None:
        fields["groups"] = _own(data, data.groups, 1, "H")
    return fields


def _own(data: Dataset, values: array | None, width: int, typecode: str) -> array | None:
    sides, step, side = data.membership
    if values is None or not step:
        return None if values is None else values[: len(data) * width]
    rows = (values[row * width : (row + 1) * width] for row in range(len(sides)) if sides[row] == side)
    return joined(rows, len(data), width, typecode)


def repack(data: Dataset, typecode: str, offset: int) -> None:
    """Gives a dataset arrays of its own, in that form."""
    values = joined(packed_rows(data, typecode, offset), len(data), data.n_features, typecode)
    fields = dict(own_rows(data), typecode=typecode, offset=offset)
    data.hold(data.shape, len(data), values=values, extent=None, owns_arrays=True, **fields)


def save(data: Dataset, path: str) -> None:
    from chipfit.storage.reading import load
    from chipfit.storage.writing import Pieces

    # Counting refuses a label that has no class.
    data.counts()
    typecode, offset = narrowest(data)
    count = len(data) * data.n_features
    if typecode == data.typecode != "f" and data.values is not None and len(data.values) == count:
        write(data, data.values, offset, path)
    else:
        write(data, Pieces(typecode, count, packed_rows(data, typecode, offset)), offset, path)
    if data.values is None and data.extent and not data.extent.is_unchanged():
        # It was streamed from the file that it has just replaced.
        saved = load(path)
        data.hold(data.shape, len(data), **{x: getattr(saved, x) for x in _STORED_FORM})


def write(data: Dataset, values: "array | Pieces", offset: int, path: str) -> None:
    """With values that are checked and packed already."""
    from chipfit.storage import writing

    classes = class_names(data.classes, whole("classes", len(data.classes), 0, MOST_CLASSES))
    fields = {"kind": "dataset", "shape": data.shape, "rows": len(data), "offset": offset, "values": values}
    fields.update(own_rows(data), n_targets=data.n_targets, classes=classes)
    writing.save(data, fields, path)
