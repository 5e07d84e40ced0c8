"""Text from a file, as messages quote it."""

import re
from collections.abc import Sequence

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffd]")
NOT_TEXT = 'is not plain text. Save it as UTF-8 ("CSV UTF-8" in Excel)'


def show(text: str) -> str:
    """The text in quotes, cut short, and with control characters escaped."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(items: Sequence[str], most: int = 6) -> str:
    shown = [item if item.isprintable() and len(item) <= 40 else show(item) for item in items[:most]]
    return ", ".join(shown) + (f" and {len(items) - most:,} more" if len(items) > most else "")
