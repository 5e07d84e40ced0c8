"""Columns that are numbered, such as c0_t0 to c0_t149: a model keeps them as `c0_t0..c0_t149`."""

import re
import zlib
from collections.abc import Sequence

from chipfit_host.readers import names
from chipfit_host.readers.limits import MOST_COLUMNS

NUMBERED = re.compile(r"(.*?)([0-9]{1,9})(\D*)")
_RUN = re.compile(r"(.*?)([0-9]{1,9})(\D*)\.\.\1([0-9]{1,9})\3")


def abbreviated(columns: Sequence[str]) -> list[str]:
    runs: list[list[str]] = []
    for name in columns:
        if runs and _with_number_raised(runs[-1][-1], 1) == name:
            runs[-1].append(name)
        else:
            runs.append([name])
    short = [entry for run in runs for entry in (run if len(run) < 3 else [f"{run[0]}..{run[-1]}"])]
    return short if expanded(short) == list(columns) else list(columns)


def expanded(columns: Sequence[str]) -> list[str]:
    full = []
    for entry in columns:
        if (run := _RUN.fullmatch(entry)) and 0 < (more := int(run[4]) - int(run[2])) < MOST_COLUMNS - len(
            full
        ):
            full += [_with_number_raised("".join(run.groups()[:3]), step) for step in range(more + 1)]
        else:
            full.append(entry)
    return full


def checksum(columns: Sequence[str]) -> int:
    """A CRC of the names in their order, cut to 30 bits so that a board holds it as a small int."""
    return zlib.crc32("\n".join(map(names.loose, columns)).encode()) >> 2


def _with_number_raised(name: str, step: int) -> str | None:
    parts = NUMBERED.fullmatch(name)
    return parts and f"{parts[1]}{int(parts[2]) + step:0{len(parts[2])}}{parts[3]}"
