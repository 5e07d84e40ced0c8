"""A .tflite file that is kept as an array in C source, as `xxd -i` and its likes write it."""

import codecs
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.limits import check_count
from chipfit_host.readers.text import listing

_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".cxx", ".ino", ".inc")
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
_CHARACTER = rb"'(?:[^'\\\n]|\\.[0-9a-fA-F]{0,2})'"
# No pattern here goes back over what it has passed, so the time is in proportion to the text.
_COMMENT = re.compile(rb"(%s?|%s)|//[^\n]*+|/\*.*?(?:\*/|\Z)" % (_STRING, _CHARACTER), re.DOTALL)
_LITERAL = re.compile(rb"%s|[^\s,]++" % _CHARACTER)
_CAST = re.compile(rb"\([\w ]++\)")
# No model is shorter, and so the rows of most tables are not counted as arrays.
_INITIALISER = re.compile(rb"\{([^{};]{24,}+)(\}?)|=\s*+((?:%s\s*+)++)" % _STRING, re.DOTALL)
_NAME = re.compile(rb"(\w+)\s*(?:\[[^\]]*\][^\]]*|=?\s*)$")
_EDGE_IMPULSE = re.compile(rb"edge-impulse-sdk|EI_CLASSIFIER_|Edge ?Impulse", re.IGNORECASE)
_CHUNK, _MOST_COMMENTS, _MOST_ARRAYS = 1 << 20, 1 << 20, 1 << 16


def is_c_source(source: Path) -> bool:
    return source.suffix.lower() in _SUFFIXES


def tflite_bytes(source: Path) -> bytes:
    """Of a .tflite file, or of the one that C source holds."""
    content = source.read_bytes()
    if content[4:8] == b"TFL3":
        return content
    # PowerShell writes what is redirected to a file as UTF-16.
    if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        content = content.decode("utf-16", "replace").encode()
    code = content.replace(b"\\\r\n", b"").replace(b"\\\n", b"")
    code, count = _COMMENT.subn(lambda match: match[1] or b" ", code, _MOST_COMMENTS + 1)
    check_count("comments and strings or more", count, _MOST_COMMENTS)
    arrays = list(islice(_INITIALISER.finditer(code), _MOST_ARRAYS + 1))
    check_count("arrays or more", len(arrays), _MOST_ARRAYS)
    arrays = list(filter(_is_model, arrays))
    if not arrays:
        raise ChipfitError(_why_none(content, code))
    if arrays[1:]:
        names = listing([_name_of(match) for match in arrays[:9]])
        raise ChipfitError(
            f"it holds {len(arrays)} models: {names}. Copy the one you want to a file of its own."
        )
    if arrays[0][1] and not arrays[0][2]:
        raise ChipfitError(f"its array {_name_of(arrays[0])} has no end, so the file is cut short.")
    try:
        return b"".join(_pieces(arrays[0], _CHUNK))
    except ValueError as error:
        raise ChipfitError(f"its array {_name_of(arrays[0])} is damaged: {error}.") from None


def _is_model(array: re.Match[bytes]) -> bool:
    start = b""
    try:
        for piece in _pieces(array, 64):
            if len(start := start + piece) >= 8:
                break
    except ValueError:
        return False
    return start[4:8] == b"TFL3"


def _pieces(array: re.Match[bytes], length: int) -> Iterator[bytes]:
    """Its bytes, from about so many characters at a time: a list of all its numbers would be large."""
    code, (at, end) = array.string, array.span(3 if array[3] else 1)
    if code[at : at + 256].lstrip().startswith(b'"'):
        yield from (_unescaped(text[0]) for text in re.compile(_STRING).finditer(code, at, end))
        return
    while at < end:
        stop = code.find(b",", at + length, end) + 1 or end
        yield bytes(map(_byte, _LITERAL.findall(_CAST.sub(b"", code[at:stop]))))
        at = stop


@lru_cache(1024)
def _byte(literal: bytes) -> int:
    if re.fullmatch(_CHARACTER, literal):
        return _unescaped(literal)[0]
    number = re.fullmatch(rb"(-?(?:0x[\da-f]{1,8}|(0[0-7]{1,3})|[1-9]\d{0,2}|0))u?", literal.lower())
    if number and -128 <= (value := int(number[1], 8 if number[2] else 0)) <= 255:
        return value & 255
    raise ValueError(f"{literal[:20].decode(errors='replace')!r} is not a byte")


def _unescaped(quoted: bytes) -> bytes:
    # Python's escapes are C's, but for these two.
    text = re.sub(rb"\\(?:\\|\?|x[\da-fA-F](?![\da-fA-F]))", _as_in_python, quoted[1:-1])
    return text.decode("unicode_escape").encode("latin-1")


def _as_in_python(escape: re.Match[bytes]) -> bytes:
    return b"?" if escape[0] == b"\\?" else escape[0].replace(b"x", b"x0")


def _name_of(array: re.Match[bytes]) -> str:
    before = array.string[max(array.start() - 200, 0) : array.start()]
    name = _NAME.search(before.rpartition(b";")[2])
    return name[1].decode() if name else "without a name"


def _why_none(content: bytes, code: bytes) -> str:
    if _EDGE_IMPULSE.search(content):
        return (
            "it is Edge Impulse's compiled C++, which holds no model file. On the project's Dashboard, "
            'under "Download block output", download "TensorFlow Lite (int8 quantized)", and import that.'
        )
    if re.search(rb"\bextern\b[^;{}]{0,200}\[", code):
        return "it only declares an array. Import the .cc, .cpp or .c file that has the array's bytes."
    return "it holds no array with the bytes of a .tflite file."
