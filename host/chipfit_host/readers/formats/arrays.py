"""NumPy's .npy and .npz files, which are never unpickled."""

import math
import re
import zipfile
import zlib
from array import array
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.cells import Cells
from chipfit_host.readers.formats.grid import Grid, Role, Skipped
from chipfit_host.readers.limits import MOST_COLUMNS, MOST_VALUES, check_limit
from chipfit_host.readers.options import ModelInputs, ReadOptions
from chipfit_host.readers.text import listing

_ANSWERS = re.compile(r"(y|labels?|targets?)(_?(train|test|val)\w*)?|arr_1", re.I)


def columns_of(matrix: NDArray[np.generic], typecode: str = "f") -> "list[Cells | array[float]]":
    return [array(typecode, column.astype(typecode).tobytes()) for column in matrix.T]


def read_arrays(path: Path, options: ReadOptions, model: ModelInputs | None) -> Grid:
    """Rows of columns, recordings, or images. An archive's arrays stand side by side."""
    arrays, skipped = _load(path)
    check_limit(path, sum(values.size for values in arrays.values()), "values", MOST_VALUES)
    shapes = listing([f"{name} {values.shape}".strip() for name, values in arrays.items()])
    answers = [name for name in arrays if _ANSWERS.fullmatch(name)]
    readings = [values for name, values in arrays.items() if name not in answers] or arrays.values()
    largest = max(readings, key=np.ndim, default=np.empty(0))
    # Among arrays of one axis, such as x, y and z, each is a column.
    if largest.ndim == 1 or len(answers) == len(arrays):
        answers = [name for name in answers if arrays[name].ndim > largest.ndim]
    if largest.ndim > 4 or not largest.size or len({len(values) for values in arrays.values()}) != 1:
        raise ChipfitError(f"{path} holds {shapes}. Save arrays of one length, with one to four axes.")
    samples, own_inputs = _as_recordings(largest, model)
    count, length, _ = samples.shape
    if len(answers) > 1:
        raise ChipfitError(f"{path} holds {shapes}. Save one set of readings and its answers in each file.")
    names, columns, roles = [], [], []
    for name, values in arrays.items():
        if values.dtype.kind not in "biufUSM" or (values is not largest and values.ndim > 2):
            raise ChipfitError(f"{path} holds {shapes} of {values.dtype}, which are not one set of readings.")
        matrix, role = values.reshape(count, -1), None
        is_amount = (model and model.n_targets) or any(target.startswith(name) for target in options.target)
        if name in answers and not is_amount and (labels := _labels(matrix)) is not None:
            name, matrix = "label", labels
        elif name in answers and not (options.target or options.label or options.label_from):
            role = Role.TARGET
        matrix = samples.reshape(count * length, -1) if values is largest else matrix.repeat(length, axis=0)
        check_limit(path, len(names) + matrix.shape[1], "columns", MOST_COLUMNS)
        names += [f"{name}_{n + 1}" for n in range(matrix.shape[1])] if matrix.shape[1] > 1 else [name]
        roles += [role] * matrix.shape[1]
        if matrix.dtype.kind in "biuf":
            columns += columns_of(matrix, "d")
        else:
            columns += [Cells(" ".join(cell.split()) for cell in column) for column in matrix.T.astype(str)]
    starts = range(0, count * length, length) if length > 1 else (0,)
    header, lines = None if "" in arrays else names, range(1, count * length + 1)
    return Grid(path, header, columns, lines, starts, skipped=skipped, roles=roles, own_inputs=own_inputs)


def _labels(answers: NDArray) -> NDArray | None:
    """A column of classes from names, whole numbers or one-hot rows. None for amounts."""
    if answers.dtype.kind in "biuf" and answers.shape[1] > 1:
        # Smoothed labels, and the -1 and 1 of a hinge loss, have one high value in each row too.
        is_high = answers == answers.max()
        is_one_hot = len(np.unique(answers)) == 2 and (is_high.sum(axis=1) == 1).all()
        return is_high.argmax(axis=1)[:, None] if is_one_hot else None
    return None if answers.dtype.kind == "f" and (answers % 1 > 0).any() else answers


def _as_recordings(
    values: NDArray[np.generic], model: ModelInputs | None
) -> tuple[NDArray[np.generic], ModelInputs | None]:
    """The values as (samples, readings, channels), and their shape if they are images."""
    axes = [size for size in values.shape[1:] if size > 1]
    is_as_taken = model and len(model.shape) == 3 and axes == [size for size in model.shape if size > 1]
    if values.ndim < 3 or is_as_taken:
        return values.reshape(len(values), 1, -1), None
    first, last = values.shape[1], values.shape[-1]
    channels = model.channels if model and model.channels in (first, last) else min(first, last)
    values = values if last == channels else np.moveaxis(values, 1, -1)
    own_inputs = ModelInputs((values.shape[-1], *values.shape[1:-1])) if values.ndim == 4 else None
    return values.reshape(len(values), -1, values.shape[-1]), own_inputs


def _load(path: Path) -> tuple[dict[str, NDArray[np.generic]], list[Skipped]]:
    try:
        with path.open("rb") as file:
            if file.read(2) == b"PK":
                with np.load(path, allow_pickle=False) as archive:
                    size = sum(entry.file_size for entry in archive.zip.infolist())
                    check_limit(path, size, "bytes unpacked", 8 * MOST_VALUES)
                    return {name: values for name, values in archive.items() if np.ndim(values)}, []
            file.seek(0)
            version, _ = npy.read_magic(file)
            read_header = npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0
            shape, by_column, dtype = read_header(file)
            if dtype.hasobject:
                raise ValueError("its type is object")
            # A logger writes the header first, so one that loses power leaves fewer rows than it promised.
            promised, *row = shape or (1,)
            written = (path.stat().st_size - file.tell()) // max(math.prod(row) * dtype.itemsize, 1)
            count = promised if by_column else min(promised, written)
            loaded = np.memmap(file, dtype, "r", file.tell(), (count, *row), "F" if by_column else "C")
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise ChipfitError(
            f"{path} is damaged, or holds Python objects, which are never unpickled ({str(error)[:60]}). "
            "Save an array of numbers."
        ) from None
    skipped = [Skipped(path, count + 1, "cut off")] if count < promised else []
    return {name: loaded[name] for name in dtype.names} if dtype.names else {"": loaded}, skipped
