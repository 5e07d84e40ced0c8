"""A file's lines, without what terminals and serial monitors add to them."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from chipfit_host.readers.cells import mostly, spread
from chipfit_host.readers.formats.records import split
from chipfit_host.readers.numbers import is_reading

# A program that writes CR LF through a Windows text file ends its lines with CR CR LF.
_LINE_END = re.compile(r"\r(?:\r?\n)?")
_CLOCK = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?[ T])?\d\d?:\d\d?:\d\d?(?:[.:]\d+)?"
_COLOUR_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
# Arduino's and PlatformIO's monitors, terminals that use brackets, and ESP-IDF's log.
_MONITOR_PREFIX = re.compile(rf"(?:({_CLOCK}) -?>|\[({_CLOCK})\]|[IWEDV] \((\d+)\) [\w.-]+:) ?")
_BARE_PREFIX = re.compile(rf"(?:({_CLOCK})|(\d+)(?: ?ms)?:)(?: [-|] | |$)")
_BRACKETS = re.compile(r"\s*[(\[]([-+.\d][^()\[\]]*)[)\]],?\s*")
_PYTHON_STRING = re.compile(r"(?<= )'([^'\"]*)'")
_EXPORT_HEADER = re.compile(
    r'\W*(?:time\w*|date\w*)"?([,;\t])(?:"?\w+"?\1)?"?(value|data|message|payload|line|text)\b.{0,30}', re.I
)
_ESCAPED_LINE_END = re.compile(r"(?:\\r)?\\n")


class Lines(NamedTuple):
    texts: list[str]  # the last is empty unless the file stops without a line end
    stamps: list[str] | None = None  # the time that stood before each, if any did


def _windows_letters(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are Windows-1252, which seldom has three letters beyond ASCII in a row.

    A longer run is another code page or line noise, and becomes U+FFFD, which no label or name may hold.
    """
    assert isinstance(error, UnicodeDecodeError)
    run = re.split(rb"[\0-\x7f]", error.object[error.start : error.start + 64], maxsplit=1)[0]
    is_western = len(run) < 3 and 0xFF not in run
    return run.decode("cp1252" if is_western else "ascii", "replace"), error.start + len(run)


codecs.register_error("windows_letters", _windows_letters)


def read_text(path: Path) -> str:
    data = path.read_bytes()
    is_utf_16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16", "replace") if is_utf_16 else data.decode("utf-8", "windows_letters")
    # Files that were joined keep their byte-order marks.
    return _LINE_END.sub("\n", _COLOUR_CODE.sub("", text).replace("\ufeff", ""))


def lines_of(text: str) -> Lines:
    lines = _exported_lines(texts := text.split("\n")) or _without_prefixes(texts)
    if "(" in text or "[" in text:
        lines.texts[:] = map(_without_brackets, lines.texts)
    return lines


def _without_prefixes(texts: list[str]) -> Lines:
    prefix = _MONITOR_PREFIX
    if not any(map(prefix.match, texts)):
        # On only some lines, a bare time is a column under a header that names it.
        prefix = _BARE_PREFIX
        if not all(map(prefix.match, filter(None, texts))):
            return Lines(texts)
    stamps = [""] * len(texts)
    for at, match in enumerate(map(prefix.match, texts)):
        if match:
            texts[at], stamps[at] = texts[at][match.end() :], match[match.lastindex or 0]
    return Lines(texts, stamps)


def _without_brackets(line: str) -> str:
    printed_tuple = _BRACKETS.fullmatch(line)
    return _PYTHON_STRING.sub(r'"\1"', printed_tuple[1]) if printed_tuple and "," in line else line


def _exported_lines(texts: Sequence[str]) -> Lines | None:
    """A monitor's export is a table of times and of what the board printed, perhaps a piece at a time."""
    if not (header := _EXPORT_HEADER.fullmatch(texts[0])):
        return None
    column = next(at for at, name in enumerate(split(texts[0], header[1])) if header[2] in name)
    sample = [cells[column] for text in spread(texts[1:]) if len(cells := split(text, header[1])) > column]
    if not mostly(re.search(r"\d", cell) and (not is_reading(cell) or "\\" in cell) for cell in sample):
        return None
    lines, stamps, pending = [""], [""], ""
    has_ends = any(map(_ESCAPED_LINE_END.search, sample))
    for text in texts[1:]:
        cells = split(text, header[1])
        piece = cells[column] if len(cells) > column and "sent" not in cells else ""
        *whole, pending = _ESCAPED_LINE_END.split(pending + piece + "\\n" * (not has_ends))
        whole = whole if has_ends or piece else []
        lines += whole
        stamps += cells[:1] * len(whole)
    return Lines([*lines, pending], [*stamps, ""])
