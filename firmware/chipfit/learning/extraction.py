"""Runs a front end once for each sample of a dataset, however often its features are then read."""

import os
from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import MOST_BYTES_IN_RAM, POOL_BYTES, Dataset, Order, absolute_path
from chipfit.data.packing import filled, joined, own_rows
from chipfit.memory import shortage, zeros
from chipfit.runtime.checks import expect, size_of

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import BinaryIO

    from chipfit.data.dataset import Block, Cursor
    from chipfit.data.stream import Stream
    from chipfit.signal.front_end import FrontEnd

_NO_SPACE = 28
# Names are reused, so that the next run replaces what a power cut left behind.
_paths_in_use: list[str] = []


class extracted:
    """`with extracted(data, features) as inputs:` gives a dataset of the features; with None, `data`,
    or a copy if that is a view which scales pixels.

    They are kept in RAM up to the front end's `most_bytes_in_ram`, and else in a file until the block ends.
    Without `keep` they are computed anew in each pass, which suits a job that makes only one.
    """

    def __init__(self, data: Dataset, features: "FrontEnd | None", keep: bool = True) -> None:
        self._data, self._features, self._keep = data, features, keep
        self._inputs: Extracted | None = None

    def __enter__(self) -> Dataset:
        if self._features is None and not self._data.is_scaled():
            return self._data
        self._inputs = Extracted(self._data, self._features)
        if self._keep:
            self._inputs.keep(self._features.most_bytes_in_ram if self._features else MOST_BYTES_IN_RAM)
            if self._features:
                self._features.release()
        return self._inputs

    def __exit__(self, *_: object) -> None:
        if self._inputs is not None and isinstance(self._inputs.extent, _TemporaryFile):
            self._inputs.extent.remove()


class Extracted(Dataset):
    """The features of the samples of its `source`, with their answers."""

    def __init__(self, source: Dataset, features: "FrontEnd | None") -> None:
        if features:
            expect(source.n_features == size_of(features.shape), "dataset", features.shape, source.shape)
            source = source.scaled_for(features.network)
            if features.needs_fitting:
                features.fit(source)  # type: ignore
        self.source, self._features = source, features
        self.take_notes(source)
        self.hold(((features or source).n_features,), len(source), **own_rows(source))

    def rows(self) -> "Iterator[array]":
        """Each sample's features, in one reused array."""
        out, features, source = zeros(self.n_features), self._features, self.source
        if not features:
            return (x for x, _ in source.samples())
        return (features.of_flat(x, out) for x in features.inputs_in(source))

    def keep(self, most_bytes_in_ram: int) -> None:
        size = 4 * len(self) * self.n_features
        if size <= most_bytes_in_ram:
            self.values = joined(self.rows(), len(self), self.n_features)
        else:
            self.extent = _TemporaryFile(self.rows(), size)  # type: ignore

    def cursor(self, batch: int, pool_bytes: int = POOL_BYTES) -> "Cursor | Stream":
        is_kept = self.values is not None or self.extent is not None
        return super().cursor(batch, pool_bytes) if is_kept else _ComputingCursor(self, batch)  # type: ignore


class _ComputingCursor:
    """A cursor that computes a batch at a time, in the source's order."""

    def __init__(self, data: Extracted, batch: int) -> None:
        self._data, self._batch = data, batch
        self._order, self._values = Order(batch).arranged(), zeros(batch * data.n_features)

    def blocks(self, seed: int | None = None) -> "Iterator[Block]":
        data, rows = self._data, self._data.rows()
        answer_width = data.n_targets or 1
        for first in range(0, len(data), self._batch):
            count = min(self._batch, len(data) - first)
            filled(self._values, (next(rows) for _ in range(count)))
            answers = data.answers and data.answers[first * answer_width : (first + count) * answer_width]
            yield self._order, count, self._values, answers


class _TemporaryFile:
    """A file of floats, which a Stream reads as it does the Extent of a .cfit file."""

    start = 0

    def __init__(self, pieces: "Iterable[array]", size: int) -> None:
        names = (absolute_path(f"chipfit-{number}.tmp") for number in range(len(_paths_in_use) + 1))
        self.path = next(name for name in names if name not in _paths_in_use)
        is_whole = False
        try:
            with open(self.path, "wb") as file:
                _paths_in_use.append(self.path)
                for piece in pieces:
                    file.write(piece)
            is_whole = True
        except OSError as error:
            if error.errno != _NO_SPACE:
                raise
            raise shortage(size, "Nor is there room in flash: remove some files, or use less data") from None
        finally:
            if not is_whole:
                self.remove()

    def open(self) -> "BinaryIO":
        return open(self.path, "rb")

    def remove(self) -> None:
        if self.path in _paths_in_use:
            _paths_in_use.remove(self.path)
            os.remove(self.path)
