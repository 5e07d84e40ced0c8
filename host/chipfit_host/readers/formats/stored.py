"""A .cfit dataset, turned back into the rows that its samples were cut from."""

from array import array
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from chipfit_host.errors import ChipfitError
from chipfit_host.readers import datafiles
from chipfit_host.readers.cells import CELL_END, Cells
from chipfit_host.readers.formats.arrays import columns_of
from chipfit_host.readers.formats.grid import Grid, Role
from chipfit_host.readers.options import ModelInputs, SplitKind


def read_stored(path: Path, model: ModelInputs | None) -> Grid:
    data = datafiles.load(path)
    if not datafiles.is_dataset(data):
        raise ChipfitError(f"{path} holds a model, not data.")
    if not len(data):
        raise ChipfitError(f"{path} holds no samples.")
    own = datafiles.inputs_of(data)
    wanted = model or own
    is_flat = min(len(own.shape), len(wanted.shape)) == 1
    if wanted.size != own.size or not (is_flat or wanted.shape == own.shape):
        raise ChipfitError(f"{path} has samples of shape {own.shape}, but the model takes {wanted.shape}.")
    values = (np.asarray(data.values, np.float32) + np.float32(data.offset)).reshape(len(data), -1)
    answers = None if data.answers is None else np.asarray(data.answers).reshape(len(data), -1)
    has_groups = data.groups is not None and own.split != SplitKind.TIME
    groups = np.asarray(data.groups) if has_groups else np.zeros(len(data), int)
    if is_flat or own.size in (len(wanted.columns or ()), len(own.columns or ())) or own.columns_crc:
        rows, owners, starts = values, np.arange(len(data)), [0]
    else:
        marks = np.column_stack([groups] if answers is None or own.n_targets else [groups, answers])
        if wanted.channels_last and len(own.shape) == 3:
            signals = values.reshape(len(data), -1, wanted.channels)
        else:
            signals = values.reshape(len(data), wanted.channels, -1).swapaxes(1, 2)
        rows, owners, starts = _readings(signals, own.hop, marks)
    is_named = len(own.columns or ()) == rows.shape[1]
    names = list(own.columns or ()) if is_named else [""] * rows.shape[1]
    columns, roles = columns_of(rows), [Role.FEATURE] * rows.shape[1]
    if answers is not None and own.n_targets:
        names += own.target_columns or [f"target_{n + 1}" for n in range(own.n_targets)]
        columns += columns_of(answers[owners])
        roles += [Role.TARGET] * own.n_targets
    elif answers is not None:
        classes = [name.replace(CELL_END, " ") for name in data.classes]
        names.append("its labels")
        columns.append(Cells(map(classes.__getitem__, answers[owners, 0].tolist())))
        roles.append(Role.LABEL)
    if has_groups:
        names.append("its groups")
        columns += columns_of(groups[owners, None])
        roles.append(Role.GROUP)
    lines = array("I", (owners + 1).astype("I").tobytes())
    return Grid(path, names, columns, lines, starts, rate_hz=own.rate_hz, roles=roles, own_inputs=own)


def _readings(
    signals: NDArray[np.float32], hop: int | None, marks: NDArray[np.integer]
) -> tuple[NDArray[np.float32], NDArray[np.intp], list[int]]:
    """Each reading once, the sample that brought it, and where recordings start.

    A recording goes on while its label stays and the windows' overlaps agree.
    """
    count, length, _ = signals.shape
    goes_on = np.zeros(count, bool)
    if hop and hop <= length:
        overlaps_agree = (signals[:-1, hop:] == signals[1:, :-hop]).all(axis=(1, 2))
        goes_on[1:] = overlaps_agree & (marks[:-1] == marks[1:]).all(axis=1)
    news = np.where(goes_on, hop or 0, length)
    is_new = np.arange(length) >= length - news[:, None]
    return signals[is_new], np.repeat(np.arange(count), news), (news.cumsum() - news)[~goes_on].tolist()
