"""What the reader and the writer of .cfit files share."""

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import expect, real, whole
from chipfit.runtime.extent import Extent

if TYPE_CHECKING:
    from typing import Any

MAGIC = b"CFIT"
VERSION = 1


def checked_note(name: str, note: "Any") -> "Any":
    if note is None:
        return None
    if name == "reading":
        expect(isinstance(note, dict), name, "a dictionary", note)
        return {key: x.read(x.count) if isinstance(x, Extent) else x for key, x in note.items()}
    if name.endswith("columns"):
        is_text = isinstance(note, (list, tuple)) and all(isinstance(x, str) for x in note)
        expect(is_text, name, "a list of names", note)
        return list(note)
    return whole(name, note) if name == "hop" else real(name, note, 1e-30, 1e30)
