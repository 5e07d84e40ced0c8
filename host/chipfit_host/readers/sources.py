"""The DATA of a command as samples, for a new model or one that exists."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median_low

from chipfit_host import readers
from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, ReadOptions, Table, names
from chipfit_host.readers.datafiles import inputs_of, is_cfit, load

NORMAL, NOVEL = "normal", "novel"
"""A novelty detector's classes."""


@dataclass(frozen=True)
class DataOptions:
    """How to read files, and how to cut their rows into samples."""

    reading: ReadOptions = field(default_factory=ReadOptions)
    channels: int | None = None
    window: int | None = None
    hop: int | None = None
    rows: bool = False

    @property
    def for_reading(self) -> ReadOptions:
        return replace(self.reading, channels=self.channels, oldest_first=self.window is not None)

    @property
    def shapes_samples(self) -> bool:
        return bool(self.channels or self.window or self.hop or self.reading.horizon)

    def cut(self, table: Table) -> "readers.Samples":
        return readers.make_samples(
            table, channels=self.channels, window=self.window, hop=self.hop, rows=self.rows
        )


def read_samples(
    paths: Sequence[Path],
    options: DataOptions,
    *,
    labelled: bool = True,
    shaped_for: ModelInputs | None = None,
    as_takes: bool = False,
) -> "readers.Samples":
    """Samples for a new model. `shaped_for` is a backbone, which fixes their shape but not their answers."""
    stored = lone_cfit(paths)
    if stored:
        refuse_options_for(stored, options)
    if shaped_for is None:
        reading = replace(options.for_reading, as_takes=as_takes)
        return options.cut(readers.read_table(paths, reading, labelled=labelled))
    n_targets = inputs_of(load(stored)).n_targets if stored else len(options.reading.target)
    model = replace(
        shaped_for,
        classes=None if n_targets else [],
        n_targets=n_targets,
        target_columns=None,
        horizon=None,
        forecast=(),
    )
    return read_for_model(paths, model, options, labelled=labelled, new_classes=True)


def read_for_model(
    paths: Sequence[Path],
    model: ModelInputs,
    options: DataOptions,
    *,
    labelled: bool = True,
    new_classes: bool = False,
) -> "readers.Samples":
    """Samples with the model's columns and spelling of classes, cut as its training data was."""
    model = _with_hop(model, options)
    # The options may be meant for the text that the model is trained on, beside this test file.
    reading = ReadOptions() if lone_cfit(paths) else options.reading

    def read_as(inputs: ModelInputs) -> "readers.Samples":
        table = readers.read_for_model(paths, inputs, reading, labelled=labelled, new_classes=new_classes)
        return readers.samples_for_model(table, inputs)

    try:
        return read_as(model)
    except ChipfitError:
        if not (shape := _shape_of_recordings(paths, model, reading)):
            raise
    # As a picture of one row, a sample is flat reading by reading.
    return read_as(replace(model, shape=shape)).with_inputs(shape=(1, *shape[::-1]), channels_last=True)


def _shape_of_recordings(
    paths: Sequence[Path], model: ModelInputs, reading: ReadOptions
) -> tuple[int, int] | None:
    """(channels, length), if the usual recording holds just as many values as a flat model takes."""
    if len(model.shape) != 1 or lone_cfit(paths):
        return None
    if model.columns:
        # Training on such recordings has left it the names of their channels.
        length, rest = divmod(model.size, len(model.columns))
        return None if rest or length == 1 else (len(model.columns), length)
    try:
        table = readers.read_table(paths, reading, labelled=False)
    except ChipfitError:
        return None
    shape = len(table.features), median_low(map(len, table.recordings))
    return shape if shape[1] > 1 and shape[0] * shape[1] == model.size else None


def read_with_faults(
    paths: Sequence[Path],
    options: DataOptions,
    model: ModelInputs | None = None,
    *,
    shaped_for: ModelInputs | None = None,
) -> "readers.Samples | None":
    """For a novelty detector. If a class is called normal, the samples with every other one called novel."""
    try:
        if model:
            samples = read_for_model(paths, model, options, new_classes=True)
        else:
            samples = read_samples(paths, options, shaped_for=shaped_for)
    except ChipfitError:
        # The data need not have labels. Any other fault shows again when it is read without them.
        return None
    classes = samples.classes or []
    if (at := names.find(NORMAL, classes)) is None:
        return None
    labels = [NORMAL if label == classes[at] else NOVEL for label in samples.table.labels or ()]
    table = replace(samples.table, labels=labels)
    return replace(samples, table=table).with_inputs(classes=table.classes)


def read_test(
    paths: Sequence[Path], model: ModelInputs, options: DataOptions, kind: str
) -> "readers.Samples":
    """Samples with their right answers, to score a model of this kind on."""
    faults = read_with_faults(paths, options, model) if kind == "novelty" else None
    return faults or read_for_model(paths, model, options)


def account_of(samples: "readers.Samples") -> str:
    """How the data was read and cut, and what was left out."""
    return f"{samples.table.describe()}\n{samples.note}".rstrip()


def refuse_options_for(stored: Path, options: DataOptions) -> None:
    if options != DataOptions(ReadOptions(rate_hz=options.reading.rate_hz)):
        raise ChipfitError(
            f"{stored} is a .cfit file, so its columns and samples are settled. "
            "Leave out the options for reading text, such as --label and --window."
        )


def lone_cfit(paths: Sequence[Path]) -> Path | None:
    stored = next(filter(is_cfit, paths), None)
    if stored and len(paths) > 1:
        raise ChipfitError(f"{stored} is a .cfit file, which cannot be joined with others. Give it alone.")
    return stored


def _with_hop(model: ModelInputs, options: DataOptions) -> ModelInputs:
    """The model with --hop applied. The other options for cutting must agree with the model."""
    if len(model.shape) != 2:
        if options.channels or options.window or options.hop:
            raise ChipfitError("The model takes rows, not signals. Leave out --channels, --window and --hop.")
        return model
    channels, length = model.shape
    if options.rows or options.channels not in (None, channels) or options.window not in (None, length):
        raise ChipfitError(
            f"The model takes signals of {channels} by {length} values. "
            "Leave out --channels, --window and --rows."
        )
    return replace(model, hop=options.hop or model.hop or (options.window and options.window // 2))
