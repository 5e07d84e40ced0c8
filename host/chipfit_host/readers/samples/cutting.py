"""Cuts a table into the samples that a model takes: rows, sliding windows, or whole recordings."""

import operator
from dataclasses import replace
from itertools import compress, count, islice

import numpy as np

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers.columns.table import Table
from chipfit_host.readers.formats.takes import without_hum
from chipfit_host.readers.limits import MOST_READINGS, MOST_VALUES, check_limit
from chipfit_host.readers.options import Medium, ModelInputs
from chipfit_host.readers.samples import Floats, Indices, Samples, clips
from chipfit_host.readers.samples.trigger import estimate_trigger
from chipfit_host.readers.samples.wide_rows import signals_in_rows
from chipfit_host.readers.text import listing

_SHORTEST_RECORDING = 4
_FEW_RECORDINGS = 5  # for each class
_SAME_RATE = 1.25


def make_samples(
    table: Table,
    *,
    channels: int | None = None,
    window: int | None = None,
    hop: int | None = None,
    rows: bool = False,
) -> Samples:
    """Samples to train a new model on. `rows` keeps each row a flat sample, whatever the data looks like."""
    for option, value, least in (("--channels", channels, 1), ("--window", window, 2), ("--hop", hop, 1)):
        if value is not None and value < least:
            raise ChipfitError(f"{option} must be at least {least}, not {value}.")
    is_sound, width = table.origin.medium == Medium.SOUND, len(table.features)
    if (channels is not None and not is_sound) + (window is not None) + rows > 1:
        raise ChipfitError("Give only one of --channels, --window and --rows.")
    if channels and table.origin.horizon:
        raise ChipfitError("A forecast takes a row for each reading. Pass --window instead of --channels.")
    if hop is not None and window is None:
        raise ChipfitError("--hop needs --window.")
    if table.origin.shape:
        if channels or window or rows:
            raise ChipfitError("Each image is a sample. Leave out --channels, --window and --rows.")
        return samples_for_model(table, table.origin)
    if window is not None:
        samples = samples_for_model(
            table, replace(table.origin, shape=(width, window), hop=hop or window // 2)
        )
        found = set(samples.labels or ())
        if lost := [name for name in table.classes or () if name not in found]:
            raise ChipfitError(
                f"{table.title}: no stretch of {listing(lost)} is {window} readings long. "
                "Pass a smaller --window."
            )
        return samples
    if not rows and (is_sound or (channels is None and _holds_recordings(table))):
        return _whole_recordings(table)
    if channels is not None and (width % channels or width == channels):
        raise ChipfitError(
            f"{table.title}: a row's {counted(width, 'feature')} are not {counted(channels, 'signal')} "
            "of one length. If each row is one reading, pass --window instead of --channels."
        )
    if rows or table.origin.horizon or not (signals := signals_in_rows(table, channels)):
        return samples_for_model(table, replace(table.origin, shape=(width,)))
    samples = samples_for_model(signals[0], replace(table.origin, shape=signals[1]))
    return samples if channels else samples.with_note("Pass --rows if they are separate features.")


def samples_for_model(table: Table, model: ModelInputs) -> Samples:
    """Cuts a table from `read_for_model` as the model's training data was cut."""
    width = len(table.features)
    if width not in model.widths:
        wanted = " or ".join(map(str, model.widths))
        raise ChipfitError(f"{table.title}: {counted(width, 'feature')}, but the model takes {wanted}.")
    # Where a row is a signal, a clock times the rows and not its readings.
    rate = table.options.rate_hz if width == model.size and len(model.shape) > 1 else table.rate_hz
    inputs = replace(
        model,
        columns=table.columns,
        classes=table.classes,
        n_targets=len(table.target_columns),
        target_columns=table.target_columns if table.columns else None,
        hop=table.origin.hop or model.hop,  # stored windows stay as they were cut
        rate_hz=model.rate_hz or rate,
        medium=table.origin.medium,
        pixels=table.origin.pixels,
        label_from=table.origin.label_from or model.label_from,
    )
    cut = _rows if width == model.size else _recordings if inputs.hop is None else _windows
    if cut is _windows or inputs.horizon:
        _require_rate(table, model)
    samples = cut(table, inputs)
    if inputs.horizon and samples.targets is not None:
        samples = samples.take(np.flatnonzero(~np.isnan(samples.targets).any(axis=1)))
        if not len(samples):
            raise ChipfitError(f"{table.title} has no two rows so far apart. Pass a smaller --horizon.")
    if table.options.fills_gaps and len(inputs.fills or ()) != width:
        samples = replace(samples, needs_training_fills=True).with_inputs(fills=samples.medians())
    return (
        samples.with_note(_rate_note(table, model))
        if width < model.size and len(model.shape) == 2
        else samples
    )


def _rows(table: Table, inputs: ModelInputs) -> Samples:
    readings, note = _carried_forward(table) if inputs.horizon else table.values, ""
    if len(inputs.shape) == 2:
        channels, length = inputs.shape
        note = f"Each row is {counted(channels, 'channel')} of {length} readings."
        if inputs.channels_last and len(table.origin.shape) < 2:
            readings = readings.reshape(-1, length, channels).swapaxes(1, 2).reshape(len(table), -1)
    rows = np.arange(len(table))
    return Samples(table, inputs, readings, rows, rows, rows + 1, note)


def _windows(table: Table, inputs: ModelInputs) -> Samples:
    length, hop = inputs.size // inputs.channels, inputs.hop or 1
    check_limit("A window", length, "readings", MOST_READINGS)
    starts, stops = _stretches(table, by_group=True)
    counts = np.maximum((stops - starts - length) // hop + 1, 0)
    if not (total := int(counts.sum())):
        raise ChipfitError(
            f"{table.title}: a window is {length} readings, but the longest stretch of one recording "
            f"and one label has {(stops - starts).max()}."
        )
    least_hop = -(-len(table) * inputs.size // MOST_VALUES) + 1
    advice = f"Pass --hop {least_hop} or more." if least_hop <= 2 * length else "Give less data."
    check_limit(f"{table.title}, in {total:,} windows,", total * inputs.size, "values", MOST_VALUES, advice)
    firsts = np.repeat(starts - hop * (counts.cumsum() - counts), counts) + hop * np.arange(total)
    note = f"{counted(total, 'window')} of {length} readings, one every {hop}."
    samples = Samples(table, inputs, _carried_forward(table), firsts, firsts, firsts + length, note)
    if len(short := starts[counts == 0]):
        first = table.places[short[0]]
        return samples.with_note(
            f"Too short for one: {counted(len(short), 'recording')}, the first at {first}."
        )
    return samples


def _whole_recordings(table: Table) -> Samples:
    """Each recording as one sample, with the trigger that starts a live window where recordings start."""
    starts, stops = _stretches(table)
    is_sound = table.origin.medium == Medium.SOUND
    length = (clips.length_for if is_sound else _median)(stops - starts)
    for_takes = " For words, leave a second between takes." if table.origin.as_takes else ""
    check_limit(
        f"A recording of {table.title}", length, "readings", MOST_READINGS, f"Pass --window N.{for_takes}"
    )
    samples = samples_for_model(table, replace(table.origin, shape=(len(table.features), length)))
    if is_sound:
        sounds = np.split(table.values[:, 0], starts[1:])
        if table.origin.as_takes and table.rate_hz:
            sounds = [without_hum(sound, table.rate_hz) for sound in sounds]
        samples = samples.with_inputs(trigger_db=clips.trigger_db(sounds))
    else:
        signals = samples.readings.reshape(-1, length, len(table.features)).swapaxes(1, 2)
        samples = samples.with_inputs(trigger=estimate_trigger(signals))
    samples = samples.with_note(samples.model_inputs.describe_trigger())
    if len(samples) < _FEW_RECORDINGS * len(table.classes or [None]):
        rows = "" if is_sound else ", or --rows if each row is one"
        return samples.with_note(f"For more samples, pass --window N{rows}.")
    return samples


def _recordings(table: Table, inputs: ModelInputs) -> Samples:
    starts, stops = _stretches(table)
    length, lengths, readings = inputs.size // inputs.channels, stops - starts, _carried_forward(table)
    is_sound, usual, are_alike = inputs.medium == Medium.SOUND, _median(lengths), (lengths == length).all()
    if len(inputs.shape) == 3 and not are_alike:
        raise ChipfitError(f"The model takes images, or rows of {inputs.size} values, unlike {table.title}.")
    if usual > 3 * length or (usual < length / 3 and not is_sound):
        advice = (
            " Part them, as blank lines do, or pass --hop to slide a window along." if usual > length else ""
        )
        raise ChipfitError(
            f"{table.title}: the model takes recordings of about {length} readings, not {usual:,}.{advice}"
        )
    check_limit(f"{table.title}, at one length,", len(starts) * inputs.size, "values", MOST_VALUES)
    note = f"Each of {counted(len(starts), 'recording')} is a sample of {length} readings"
    if len(inputs.shape) == 3:
        note = f"Each is a sample of shape {inputs.shape}"
    elif not are_alike:
        fit, how = (clips.fitted, "padded or cut") if is_sound else (_resampled, "resampled")
        readings = np.concatenate([fit(part, length) for part in np.split(readings, starts[1:])])
        note += f", {how} from " + " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
    return Samples(table, inputs, readings, length * np.arange(len(starts)), starts, stops, note + ".")


def _median(lengths: Indices) -> int:
    return int(np.percentile(lengths, 50, method="lower"))


def _resampled(readings: Floats, length: int) -> Floats:
    positions, rows = np.linspace(0, len(readings) - 1, length), np.arange(len(readings))
    return np.column_stack([np.interp(positions, rows, channel) for channel in readings.T]).astype(np.float32)


def _require_rate(table: Table, model: ModelInputs) -> None:
    """A window and a horizon count rows, so at another rate they would span another time."""
    for place, ratio in () if table.options.rate_hz else table.relative_rates():
        if not _is_same_rate(ratio):
            usual = f", which is {table.rate_hz:g} Hz" if table.rate_hz else ""
            raise ChipfitError(
                f"{place}: this recording came at {ratio:.3g} times the rate of another{usual}. "
                "Record all at one rate or, if a clock is wrong, pass --rate HZ."
            )
    if table.rate_hz and model.rate_hz and not _is_same_rate(table.rate_hz / model.rate_hz):
        raise ChipfitError(
            f"{table.title}: the readings came at {table.rate_hz:g} Hz, but the model takes "
            f"{model.rate_hz:g} Hz. Record at that rate or, if the clock is wrong, "
            f"pass --rate {model.rate_hz:g}."
        )


def _is_same_rate(ratio: float) -> bool:
    return 1 / _SAME_RATE < ratio < _SAME_RATE


def _rate_note(table: Table, model: ModelInputs) -> str:
    if not table.rate_hz:
        return "" if model.rate_hz else "No clock gives their rate; --rate HZ does."
    note, clock = f"They came at {table.rate_hz:g} Hz", table.clock
    if not clock or table.options.rate_hz or clock.rate_hz != table.rate_hz:
        return note + "."
    note += f", by {listing([clock.column.name])}"
    if unit := clock.assumed_unit:
        return f"{note}, if that is in {unit}. Otherwise pass --rate HZ."
    return note + "."


def _carried_forward(table: Table) -> Floats:
    """In a signal a missing reading is the one before it, or at a recording's start the first there is."""
    if not table.missing_cells:
        return table.values
    values = table.values.copy()
    for rows in table.recordings:
        part = values[rows.start : rows.stop]
        is_known = ~np.isnan(part)
        last_known = np.maximum.accumulate(is_known * np.arange(len(rows))[:, None])
        part[:] = np.take_along_axis(part, np.maximum(last_known, is_known.argmax(axis=0)), axis=0)
    return values


def _stretches(table: Table, by_group: bool = False) -> tuple[Indices, Indices]:
    """Where recordings start and stop, parted wherever the label changes."""
    edges = {len(table), *(rows.start for rows in table.recordings)}
    for texts in filter(None, [table.labels, table.groups if by_group else None]):
        edges.update(compress(count(1), map(operator.ne, texts, islice(texts, 1, None))))
    ordered = np.array(sorted(edges), np.intp)
    return ordered[:-1], ordered[1:]


def _holds_recordings(table: Table) -> bool:
    """Whether the table is recordings, rather than rows with a stray blank line or one between classes."""
    for_each_class = 2 if table.labels and not table.label else 3
    if len(table.recordings) < for_each_class * len(table.classes or [None]) or table.origin.horizon:
        return False
    targets = table.targets
    if targets is not None and any(
        (targets[rows.start : rows.stop] != targets[rows.start]).any() for rows in table.recordings
    ):
        return False
    starts, stops = _stretches(table)
    return len(starts) == len(table.recordings) and _median(stops - starts) >= _SHORTEST_RECORDING
