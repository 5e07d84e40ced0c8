"""Samples: stretches of a table's rows. Values are gathered on demand, so windows share their readings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from chipfit_host.readers.columns.table import Table
from chipfit_host.readers.formats.grid import Place
from chipfit_host.readers.options import ModelInputs

Indices = NDArray[np.intp]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_VALUES_IN_A_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Samples:
    table: Table = field(repr=False)
    model_inputs: ModelInputs  # of a model trained on these samples: what to read a test file with
    readings: Floats = field(repr=False)  # the table's values, or as many rows for each recording
    firsts: Indices = field(repr=False)  # where each sample starts in `readings`
    starts: Indices = field(repr=False)  # where its rows start and stop in the table
    stops: Indices = field(repr=False)
    note: str = ""  # how the rows became samples; empty for plain rows
    needs_training_fills: bool = False  # a split is to take the fills from its training side
    is_split: bool = False
    groups: Indices | None = field(default=None, repr=False)  # validation keeps each whole

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.model_inputs.shape

    @property
    def hop(self) -> int | None:
        return self.model_inputs.hop

    @property
    def trigger(self) -> float | None:
        return self.model_inputs.trigger

    @property
    def trigger_db(self) -> float | None:
        return self.model_inputs.trigger_db

    @property
    def rate_hz(self) -> float | None:
        return self.model_inputs.rate_hz

    @property
    def medium(self) -> str:
        return self.model_inputs.medium

    @property
    def horizon(self) -> int | None:
        return self.model_inputs.horizon

    @property
    def classes(self) -> list[str] | None:
        """The whole table's, so that both sides of a hold-out number them alike."""
        return self.table.classes

    @property
    def spans(self) -> list[range]:
        return list(map(range, self.starts.tolist(), self.stops.tolist()))

    @property
    def places(self) -> list[Place]:
        return list(map(self.table.places.__getitem__, self.starts.tolist()))

    @property
    def labels(self) -> list[str] | None:
        labels = self.table.labels
        return None if labels is None else list(map(labels.__getitem__, self.starts.tolist()))

    @property
    def label_indices(self) -> Indices | None:
        return None if self.classes is None else self.table.label_indices[self.starts]

    @property
    def strata(self) -> Indices:
        """What a split keeps in proportion: the classes, or all samples as one."""
        return np.zeros_like(self.starts) if self.label_indices is None else self.label_indices

    @property
    def targets(self) -> Floats | None:
        """A window's are those of its last reading, which is when a live model answers."""
        targets = self.table.targets
        return None if targets is None else targets[self.stops - 1]

    @property
    def unchanged(self) -> Floats | None:
        """The baseline forecast, that the targets stay as they are."""
        if not self.horizon:
            return None
        return self._filled(self.readings[self.firsts + self._length - 1])[:, self.model_inputs.forecast]

    @cached_property
    def values(self) -> Floats:
        """One flat sample a row. Signals are channel-major."""
        return np.concatenate([np.empty((0, self.model_inputs.size), np.float32), *self.blocks()])

    def blocks(self, filled: bool = True) -> Iterator[Floats]:
        """`values`, a few samples at a time."""
        windows = sliding_window_view(self.readings, self._length, axis=0).swapaxes(1, 2)
        step = max(_VALUES_IN_A_BLOCK // self.model_inputs.size, 1)
        for start in range(0, len(self), step):
            block = windows[self.firsts[start : start + step]]
            block = self._filled(block) if filled else block
            in_order = self.model_inputs.channels_last and len(self.shape) == 3
            yield (block if in_order else block.swapaxes(1, 2)).reshape(len(block), -1)

    def fingerprints(self) -> NDArray[np.uint64]:
        """Equal for equal samples. Model files keep some, so they must not change."""
        places = np.arange(self.model_inputs.size, dtype=np.uint64) << np.uint64(32)
        # Adding zero makes 0 of -0.
        sums = [
            _splitmix64((block + 0).view(np.uint32) | places).sum(axis=1)
            for block in self.blocks(filled=False)
        ]
        return np.concatenate([np.empty(0, np.uint64), *sums])

    def medians(self) -> list[float]:
        """Each column's median over these samples' readings."""
        readings = self.readings[covered(self.firsts, self.firsts + self._length, len(self.readings))]
        known = (column[~np.isnan(column)] for column in readings.T)
        return [float(np.median(column)) if len(column) else 0.0 for column in known]

    def take(self, indices: Sequence[int] | Indices) -> "Samples":
        at = np.asarray(indices, np.intp)
        groups = None if self.groups is None else self.groups[at]
        return replace(
            self, firsts=self.firsts[at], starts=self.starts[at], stops=self.stops[at], groups=groups
        )

    def with_note(self, sentence: str) -> "Samples":
        return replace(self, note=f"{self.note} {sentence}".strip())

    def with_inputs(self, **notes: object) -> "Samples":
        return replace(self, model_inputs=replace(self.model_inputs, **notes))

    @property
    def _length(self) -> int:
        return self.model_inputs.size // self.readings.shape[1]

    def _filled(self, readings: Floats) -> Floats:
        fills = self.model_inputs.fills
        if fills is None or not self.table.missing_cells:
            return readings
        return np.where(np.isnan(readings), np.array(fills, np.float32), readings)


def covered(starts: Indices, stops: Indices, length: int) -> Mask:
    """For each of `length` rows, whether it is in any of the stretches."""
    opened = np.bincount(starts, minlength=length) - np.bincount(stops, minlength=length)[:length]
    return opened.cumsum() > 0


def _splitmix64(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's last step, after which each bit depends on every other."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        numbers ^= numbers >> np.uint64(shift)
        numbers *= np.uint64(factor)
    return numbers
