"""One recording of any length, read a part at a time as a model's sensor would give it."""

import codecs
import re
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers.columns.labels import class_names
from chipfit_host.readers.columns.matching import read_for_model
from chipfit_host.readers.columns.sheet import read_sheet
from chipfit_host.readers.columns.table import Table
from chipfit_host.readers.formats import medium_of
from chipfit_host.readers.options import Medium, ModelInputs, ReadOptions
from chipfit_host.readers.samples.cutting import _carried_forward, _require_rate

PART_BYTES = 1 << 21
_PART_READINGS = 1 << 17
# Resampling a part rings at its ends, so each is read with this much of its neighbours.
_MARGIN_READINGS = 1 << 12
_LINE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".log", ".dat", ".jsonl", ".ndjson")


class Part(NamedTuple):
    readings: NDArray[np.int16] | NDArray[np.float32]
    """Rows by channels."""
    rate_hz: float
    share_done: float
    labels: list[str] | None = None
    """One for each reading, if there is a column of them. It may be empty."""
    remark: str = ""
    """How it was read, if the user should know."""


def parts_of(path: Path, model: ModelInputs, options: ReadOptions) -> Iterator[Part]:
    if len(model.shape) > 2 or not path.is_file() or medium_of(path) == Medium.IMAGES:
        raise ChipfitError("--live replays one file of sound or of readings, through a model of those.")
    return (_sound if medium_of(path) == Medium.SOUND else _tables)(path, model, options)


def _sound(path: Path, model: ModelInputs, options: ReadOptions) -> Iterator[Part]:
    import soundfile

    from chipfit_host.readers.formats.sound import _FULL_SCALE, _resampled

    try:
        with soundfile.SoundFile(path) as file:
            if len(model.shape) == 1 or model.channels not in (1, file.channels):
                raise ChipfitError(
                    f"{path} is sound in {counted(file.channels, 'channel')}, which the model does not take."
                )
            if not file.frames:
                raise ChipfitError(f"{path} holds no sound.")
            rate = model.rate_hz or options.rate_hz or file.samplerate
            ratio = Fraction(rate / file.samplerate).limit_denominator(_MARGIN_READINGS)
            if not 1 / 256 <= ratio <= 256:
                raise ChipfitError(f"{path} is at {file.samplerate} Hz, but the model takes {rate:g} Hz.")
            # Both are a whole number of readings at either rate.
            step, margin = (n - n % ratio.denominator for n in (_PART_READINGS, _MARGIN_READINGS))
            for start in range(0, file.frames, step):
                before, after = (0, 0) if ratio == 1 else (min(start, margin), margin)
                file.seek(start - before)
                sound = file.read(before + step + after, dtype="float32", always_2d=True)
                if not np.isfinite(sound).all():
                    raise ChipfitError(f"{path} holds values that are not numbers.")
                sound = sound.mean(axis=1, keepdims=True) if model.channels == 1 else sound
                if ratio != 1:
                    sound = _resampled(sound, max(round(len(sound) * ratio), 1))
                    sound = sound[int(before * ratio) : int((before + step) * ratio)]
                counts = (sound * _FULL_SCALE).round().clip(-_FULL_SCALE, _FULL_SCALE - 1)
                yield Part(counts.astype(np.int16), rate, min((start + step) / file.frames, 1))
    except soundfile.LibsndfileError as error:
        raise ChipfitError(f"{error.prefix}{error.error_string}") from None


def _tables(path: Path, model: ModelInputs, options: ReadOptions) -> Iterator[Part]:
    """A long text is read as several short files, each with its header."""
    size = path.stat().st_size
    with path.open("rb") as file, tempfile.TemporaryDirectory() as folder:
        is_by_line = path.suffix.lower() in _LINE_SUFFIXES
        if (
            size <= PART_BYTES
            or not is_by_line
            or file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        ):
            table = read_for_model(path, model, options, labelled=False)
            yield _part(table, model, 1, table.describe().partition("\n")[2])
            return
        piece, header, lines_before = Path(folder, path.name), list[bytes](), 0
        while lines := file.readlines(PART_BYTES):
            if size - file.tell() < PART_BYTES // 2:
                # A few rows alone would not show what their columns are.
                lines += file.readlines()
            piece.write_bytes(b"".join(header + lines))
            shift = lines_before - len(header)
            try:
                table = read_for_model(piece, model, options, labelled=False)
                if table.clock and table.clock.order:
                    raise ChipfitError(f"{path} is too long to be sorted by time. Put its oldest row first.")
                is_news = not lines_before or table.skipped or table.missing_cells
                remark = table.describe().partition("\n")[2] if is_news else ""
                part = _part(table, model, file.tell() / size, _shifted(remark, shift))
            except ChipfitError as error:
                raise ChipfitError(_shifted(str(error).replace(str(piece), str(path)), shift)) from None
            yield part
            if not lines_before:
                header = lines[: table.header_line or 0]
            lines_before += len(lines)


def _shifted(text: str, lines: int) -> str:
    def shift(numbers: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda number: str(int(number[0]) + lines), numbers[0])

    return re.sub(r"\blines? \d+(, \d+)*", shift, text)


def _part(table: Table, model: ModelInputs, share_done: float, remark: str) -> Part:
    if len(table.features) != model.channels:
        raise ChipfitError(
            f"{table.title} has {counted(len(table.features), 'column')} of readings, but --live needs "
            f"a row for each reading, with the model's {model.channels}."
        )
    if len(model.shape) == 2:
        _require_rate(table, model)
    if not (rate := table.rate_hz or model.rate_hz):
        raise ChipfitError(
            f"Neither {table.title} nor the model says how fast readings come. Pass --rate HZ."
        )
    readings = _carried_forward(table)
    if np.isnan(readings).any():
        raise ChipfitError(f"{table.title} has a column with no readings to fill its gaps from.")
    return Part(readings, rate, share_done, _labels(table, model), remark)


def _labels(table: Table, model: ModelInputs) -> list[str] | None:
    """Read apart from the table, which would refuse a row that has no label."""
    name = next((column for column, reason in table.left_out if reason == "the answer"), None)
    if name is None:
        return None
    sheet = read_sheet(table.files, table.options, model)
    labels = class_names(next(column for column in sheet.columns if sheet.name_of(column) == name))
    return labels if table.places.rows is None else [labels[row] for row in table.places.rows]
