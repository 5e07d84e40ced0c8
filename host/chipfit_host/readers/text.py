"""A file's lines, less what terminals and serial monitors add to them."""

import re
from pathlib import Path

from chipfit_host.errors import ChipfitError

SAVE_AS_UTF8 = 'Save the file as UTF-8 text ("CSV UTF-8" in Excel).'
NOISE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffd]")

_OTHER_FORMATS = {
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive",
    (b"\x1f\x8b\x08",): "compressed with gzip",
}
# A program that writes CR LF through a Windows text file ends its lines with CR CR LF.
_LINE_END = re.compile(r"\r(?:\r?\n)?")
_CLOCK = r"(?:\d{4}[-/.]\d\d[-/.]\d\d[ T])?\d\d?:\d\d:\d\d(?:[.:]\d+)?"
_COLOUR_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
# Arduino's and PlatformIO's monitors, terminals that use brackets, and ESP-IDF's log.
_MONITOR_PREFIX = re.compile(rf"(?:{_CLOCK} -?>|\[{_CLOCK}\]|[IWEDV] \(\d+\) [\w.-]+:) ?")
_BARE_PREFIX = re.compile(rf"(?:{_CLOCK}|\d+(?: ?ms)?:)(?: |$)")
_BRACKETS = re.compile(r"\s*[(\[]([-+.\d][^()\[\]]*)[)\]],?\s*")
_PYTHON_STRING = re.compile(r"(?<= )'([^'\"]*)'")


def read_lines(path: Path) -> list[str]:
    """The last line is empty unless the file stops without a line end."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ChipfitError(f"Cannot read {path}: {error.strerror}.") from None
    for signatures, kind in _OTHER_FORMATS.items():
        if data.startswith(signatures):
            raise ChipfitError(f"{path} is {kind}. {SAVE_AS_UTF8}")
    text = data.decode("utf-8-sig", errors="replace")
    # Files that were joined keep their byte-order marks.
    text = _COLOUR_CODE.sub("", text).replace("\ufeff", "")
    lines = _LINE_END.sub("\n", text).split("\n")
    # On only some lines, a bare time is a column under a header that names it.
    stamped = all(_BARE_PREFIX.match(line) for line in lines if line)
    prefix = _MONITOR_PREFIX
    if stamped and not any(map(prefix.match, lines)):
        prefix = _BARE_PREFIX
    return [_unwrap(line, prefix) for line in lines]


def _unwrap(line: str, prefix: re.Pattern[str]) -> str:
    if stamp := prefix.match(line):
        line = line[stamp.end() :]
    printed_tuple = _BRACKETS.fullmatch(line)
    return _PYTHON_STRING.sub(r'"\1"', printed_tuple[1]) if printed_tuple and "," in line else line


def show(text: str) -> str:
    """Text from a file as a message quotes it: short, and with no control characters."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(items: list[str], most: int = 6) -> str:
    shown = [item if item.isprintable() and len(item) <= 40 else show(item) for item in items[:most]]
    return ", ".join(shown) + (f" and {len(items) - most:,} more" if len(items) > most else "")
