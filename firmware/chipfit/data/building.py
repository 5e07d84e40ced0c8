"""Checks what a user hands to a Dataset, and brings it into the stored form."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.data.dataset import Dataset
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, class_index, class_names, expect, size_of, whole
from chipfit.runtime.operations import holds_bytes
from chipfit.runtime.program import WRONG_ARGUMENT, Given, Program, core, run
from chipfit.runtime.samples import by_position, floats, is_sequence, signal

if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import TypeIs

    from chipfit.runtime.samples import Sample
    from chipfit.signal.window import Window

# Samples that are appended without a group are in one of their own.
_APPENDED = 65535
# It is given its array, so it keeps none alive.
_CHECK = Program((core.check, Given("f"), Given()))


def build(
    data: Dataset, X: object, labels: "Sequence[int | str] | None", targets: "Sequence | None",
    shape: "int | Sequence[int] | None", classes: "Sequence[str] | None", groups: "Sequence | None",
) -> None:  # fmt: skip
    expect(is_sequence(X), "X", "rows of numbers", X, TypeError)
    if TYPE_CHECKING:
        assert is_sequence(X)
    expect(labels is None or targets is None, "answers", "labels or targets", "both")
    if shape is not None:
        shape = (shape,) if isinstance(shape, int) else tuple(shape)
    if hasattr(X, "to_numpy"):
        X, data.columns = _table_rows(X, shape)
    is_flat = len(X) > 0 and not (is_sequence(X[0]) or _is_window(X[0]))
    shape = shape or (_shape_of(X[0]) if len(X) and not is_flat else ())
    values = _flat_values(X, shape) if is_flat else _joined_rows(X, shape)
    rows = len(values) // size_of(shape)
    expect(not _check(values), "X", "finite float32 values", "NaN or infinity")
    data.classes = [] if classes is None else class_names(classes, len(classes))  # type: ignore
    if labels is not None:
        _set_labels(data, _one_for_each("labels", labels, rows), classes is None)
    elif targets is not None:
        data.answers = _targets(_one_for_each("targets", targets, rows))
        data.n_targets = len(data.answers) // rows if rows else 1
        data.target_columns = _column_names(targets)
    if groups is not None:
        data.groups = _numbered(_one_for_each("groups", groups, rows))
    if rows and holds_bytes(X if is_flat else X[0]):
        data.reading = {"bytes": 1}
    data.hold(shape, rows, values=values, owns_arrays=values is not X)
    if rows and not is_flat:
        from chipfit.data.packing import narrowest, repack

        typecode, offset = narrowest(data)
        if typecode != "f":
            repack(data, typecode, offset)


def append(data: Dataset, x: "Sample", y: "int | str | float | Sequence | None", group: int | None) -> None:
    if group is not None:
        whole("group", group, 0, _APPENDED)
        expect(data.groups is not None or not len(data), "group", "none, as these samples have none", group)
    shape = data.shape or _shape_of(x)
    values = _sample(x, shape, "x")
    if data.reading and "pixels" in data.reading and holds_bytes(x):
        pixels = module("runtime.pixels")
        values = pixels.scaled(x, len(values), pixels.scaling_of(data.reading))
    expect(not _check(values), "x", "finite float32 values", "NaN or infinity")
    classes, width = data.classes, data.n_targets
    if width:
        answer = _targets([y])
        expect(len(answer) == width or not len(data), "y", f"{width} targets", y)
        width = len(answer)
    elif data.answers is not None or (y is not None and not len(data)):
        label, classes = _label(y, classes, True)  # type: ignore
        answer = array("H", (label,))
    else:
        expect(y is None, "y", "none, as these samples have no labels", y)
        answer = None
    if not data.owns_arrays or data.typecode != "f":
        from chipfit.data.packing import repack

        repack(data, "f", 0)
    rows = len(data)
    if not (rows or data.reading) and holds_bytes(x):
        data.reading = {"bytes": 1}
    assert data.values is not None
    # Assigned, not extended, so that what a failed attempt left at the end is overwritten.
    data.values[rows * len(values) :] = values
    if answer:
        data.answers = data.answers or answer[:0]
        data.answers[rows * len(answer) :] = answer
    if group is not None or data.groups is not None:
        data.groups = data.groups or array("H")
        data.groups[rows:] = array("H", (_APPENDED if group is None else group,))
    data.hold(shape, rows + 1, classes=classes, n_targets=width, extent=None)


def _table_rows(table: "Sequence", shape: tuple | None) -> "tuple[Sequence, list[str] | None]":
    """The rows of a pandas DataFrame or Series, and the names of its columns if they are the features'."""
    rows = by_position(table)
    if rows and not (shape or is_sequence(rows[0])):
        rows = [[value] for value in rows]
    return rows, None if shape and len(shape) > 1 else _column_names(table)


def _column_names(table: object) -> list[str] | None:
    """Those of a DataFrame, unless its columns are only numbered."""
    names: list[str] = list(getattr(table, "columns", ()))
    return names if names and all([isinstance(name, str) for name in names]) else None


def _flat_values(X: "Sequence", shape: tuple) -> array:
    """An array('f') is not copied."""
    if not shape:
        raise ValueError("X is flat, so a sample's shape is needed: pass shape=")
    expect(len(X) % size_of(shape) == 0, "X", f"whole samples of shape {shape}", len(X))
    return X if _check(X) != WRONG_ARGUMENT else floats(X)  # type: ignore


def _joined_rows(X: "Sequence", shape: tuple) -> array:
    width = size_of(shape)
    values = zeros(whole("values", len(X) * width, 0, 1 << 28))
    # The native entry copies plain rows all at once.
    if not run(Program((core.take, Given("f", values, width), values, len(values))).code, X):
        return values
    return module("data.packing").filled(
        values, (_sample(X[row], shape, f"row {row}") for row in range(len(X)))
    )


def _one_for_each(name: str, answers: "Sequence", rows: int) -> "Sequence":
    """A DataFrame of one column counts as that column."""
    expect(len(answers) == rows, name, f"one for each of {rows} samples", len(answers))
    is_one_column = len(getattr(answers, "columns", ())) == 1
    return [row[0] for row in by_position(answers)] if is_one_column else by_position(answers)


def _set_labels(data: Dataset, labels: "Sequence[int | str]", may_grow: bool) -> None:
    answers, indices = zeros(len(labels), "H"), {}
    for row in range(len(labels)):
        if (label := labels[row]) not in indices:
            is_like_the_first = isinstance(label, str) == isinstance(labels[0], str)
            expect(is_like_the_first or not may_grow, "labels", "all names or all indices", label, TypeError)
            indices[label], data.classes = _label(label, data.classes, may_grow)
        answers[row] = indices[label]
    data.answers = answers


def _numbered(groups: "Sequence") -> array:
    """Numbers stay as they are if they can, so that `append` can name them. Names go by first appearance."""
    if all(type(group) is int and 0 <= group <= _APPENDED for group in groups):
        return array("H", iter(groups))
    numbers = {}
    found = array("H", (numbers.setdefault(group, min(len(numbers), _APPENDED)) for group in groups))
    whole("groups", len(numbers), 0, _APPENDED)
    return found


def _check(values: "Sequence") -> int:
    """The kernel's status: it also tells whether this is an array('f')."""
    return run(_CHECK.code, values, len(values))


def _is_window(x: object) -> "TypeIs[Window]":
    return hasattr(x, "push")


def _shape_of(x: "Sequence | Window") -> tuple[int, ...]:
    """A Window, or rows of readings, is a signal."""
    if _is_window(x):
        return x.shape
    expect(is_sequence(x) and len(x), "sample", "a sequence of numbers", x, TypeError)
    x = by_position(x)
    if not is_sequence(first := by_position(x[0])):
        return (len(x),)
    return (len(x), len(first), len(first[0])) if is_sequence(first[0]) else (len(first), len(x))


def _sample(x: "Sample", shape: tuple, name: str) -> array:
    x = by_position(x)
    try:
        is_readings = len(shape) == 2 and (_is_window(x) or (is_sequence(x) and len(x) and is_sequence(x[0])))
        return signal(x, shape) if is_readings else floats(x, size_of(shape))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from None


def _label(label: "int | str", classes: list[str], may_grow: bool) -> tuple[int, list[str]]:
    """Its index, and the classes with any that it adds. They are a new list then, as splits share theirs."""
    expect(label is not None, "label", "a class index or name", label, TypeError)
    if isinstance(label, str):
        classes = classes + [label] if may_grow and label not in classes else classes
    elif may_grow and len(classes) <= label < MOST_CLASSES:
        numbered = [str(index) for index in range(int(label) + 1)]
        classes = numbered if classes == numbered[: len(classes)] else classes
    whole("classes", len(classes), 0, MOST_CLASSES)
    return class_index(label, classes), classes


def _targets(targets: "Sequence") -> array:
    values = floats(targets)
    expect(len(values) >= len(targets) and not _check(values), "targets", "finite float32 values", targets)
    return values
