"""What the user says about data, and what a model needs of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from chipfit_host.errors import ChipfitError


class SplitKind(StrEnum):
    AUTO = "auto"
    RANDOM = "random"
    TIME = "time"
    NONE = "none"


class Medium(StrEnum):
    TABLE = "table"
    SOUND = "sound"
    IMAGES = "images"


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. A column is given by its name or its number, counted from 1."""

    label: str | None = None
    target: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()  # features, whatever they look like
    decimal: str | None = None  # "point" or "comma": settles 1,234
    skip_bad_rows: bool = False
    missing: Sequence[str] = ()  # markers that stand for no value
    fill: bool = False
    group: str | None = None
    rate_hz: float | None = None
    horizon: int | None = None
    sensors: Sequence[str] = ()
    numbered: str | None = None  # "takes" or "classes": settles fan_1.csv and fan_2.csv
    pixels: tuple[float, float] | None = None  # the values of black and of white
    label_from: str | None = None  # a pattern for the files' names, such as {label}_*
    channels: int | None = None  # of sound
    oldest_first: bool = False  # sorts each recording by its clock, as windows need
    as_takes: bool = False  # reads sound as a spotter needs it: a clip for each word, at no needless rate

    def __post_init__(self) -> None:
        if self.label is not None and self.target:
            raise ChipfitError("Give --label (classes) or --target (amounts), not both.")
        if self.label_from is not None and (self.label is not None or self.target):
            raise ChipfitError("--label-from gives the classes. Leave out --label and --target.")
        if self.label_from is not None and self.label_from.count("{label}") != 1:
            raise ChipfitError(
                f"--label-from needs {{label}} once, as in '{{label}}_*', not {self.label_from!r}."
            )
        if self.decimal not in (None, "point", "comma"):
            raise ChipfitError(f"--decimal takes point or comma, not {self.decimal!r}.")
        if self.numbered not in (None, "takes", "classes"):
            raise ChipfitError(f"--numbered takes the word takes or classes, not {self.numbered!r}.")
        if self.rate_hz is not None and not 1e-9 <= self.rate_hz <= 1e9:
            raise ChipfitError(f"--rate must be from 1e-9 to 1e9 readings a second, not {self.rate_hz:g}.")
        if self.horizon is not None and self.horizon < 1:
            raise ChipfitError(f"--horizon must be at least 1, not {self.horizon}.")

    @property
    def fills_gaps(self) -> bool:
        return self.fill or (bool(self.missing) and not self.skip_bad_rows)


@dataclass(frozen=True)
class ModelInputs:
    """What a model takes and gives, and how its training data was read."""

    shape: tuple[int, ...]  # (features,), (channels, length), or an image's three axes
    columns: Sequence[str] | None = None
    classes: Sequence[str] | None = None
    n_targets: int = 0
    target_columns: Sequence[str] | None = None  # without names, targets are the columns that are left over
    hop: int | None = None  # of a sliding window; None if each recording is one sample
    trigger: float | None = None  # of recordings that start at a burst
    trigger_db: float | None = None  # of clips that hold one sound each
    rate_hz: float | None = None
    channels_last: bool = False  # the order of a flat sample; and of an image's shape, but not a signal's
    medium: str = Medium.TABLE
    pixels: Sequence[float] | None = None
    crop: int = 0  # whether it takes the middle of a picture of other proportions, or the whole squeezed
    image_shape: Sequence[int] = ()  # for a model that takes its images flat
    sensors: Sequence[str] = ()
    label_from: str | None = None
    missing: Sequence[str] = ()
    fills: Sequence[float] | None = None  # for each column
    horizon: int | None = None
    forecast: Sequence[int] = ()  # the columns whose future is the target
    columns_crc: int | None = None  # in place of names that are too many to keep
    split: str | None = None  # what the groups of a stored dataset stand for
    as_takes: bool = False  # whether a long recording is cut into its sounds, as for a spotter

    @property
    def channels(self) -> int:
        return self.shape[-1 if self.channels_last and len(self.shape) == 3 else 0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def widths(self) -> list[int]:
        """The columns that data can have: one for each channel, or for each value of a sample."""
        return sorted({self.channels, self.size})

    def describe_trigger(self) -> str:
        if self.trigger_db:
            return f"Live windows start at a sound {self.trigger_db:g} dB above the background."
        return f"Live windows start at a burst of {self.trigger:.3g}." if self.trigger else ""
