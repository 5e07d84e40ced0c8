"""What a column's name says about it, and when two names are the same."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_LABEL = re.compile(r"(\w+ )?(labels?|class|classes|klasse|classe|clase|etiqueta)( (name|id|index|no))?")
_LIKELY_LABEL = re.compile(
    r"(target|category|species|variety|gesture|activity|diagnosis|outcome)( (name|id))?"
)
_RECORDING = re.compile(r"(recording|rec|session|take|trial|segment|series)( (id|no|nr|num|number|index))?")
_NEVER_A_FEATURE = re.compile(
    r"(host |unix |system |sample )?(time ?stamp|time|date|date ?time|millis|micros|epoch|uptime"
    r"|ticks|zeit|datum)"
    r"( (s|sec|seconds|ms|us|ns|utc))?|(\w+ )*(id|uuid)|idx|row|nr|no|seq|unnamed 0"
    r"|(packet|sample|frame|row|line|sequence) ?(counter|number|num|no|nr|index)|index|counter"
)
_PERHAPS_A_CLOCK = re.compile(
    r"\b(t|ts|n|i|ms|us|s|secs?|seconds|time|timestamp|millis|micros|ticks?|elapsed|count|counter|cnt|index"
    r"|sample|frame|packet|step|num|number|sequence)\b"
)
_AXIS = re.compile(r"(\w+ )*(a|g|m|acc|accel|gyr|gyro|mag)?[xyz]( axis)?")
_REMARK = re.compile(r"notes?|comments?|remarks?|description")
_UNIT = re.compile(
    r"[(\[].*[)\]]|-|%|°\w?(/s)?|[mµunk]?(s|g|m|V|A|T|Hz|Pa|W)|hPa"
    r"|cm|sec|min|lux|dps|rpm|dB|deg ?\w?|(m|rad|deg)/s.{0,2}"
)


def tidy(text: str) -> str:
    """A name or a label without padding, and with its accents composed."""
    return unicodedata.normalize("NFC", text.strip().strip("\x00").strip())


def loose(text: str) -> str:
    """Equal for spellings that people take for the same: in case, width, spacing or a final full stop."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", text).casefold()).removesuffix(".")


def find(name: str, names: Sequence[str]) -> int | None:
    """Where `name` is: as it is spelt, else loosely if that leaves no doubt."""
    if name in names:
        return names.index(name)
    alike = [at for at, other in enumerate(names) if loose(other) == loose(name)]
    return alike[0] if len(alike) == 1 else None


def unique_names(names: Iterable[str]) -> list[str]:
    """x, x and an empty name become x, x_2 and column_3."""
    names = list(map(tidy, names))
    written, repeats, unique = set(names), dict[str, int](), dict[str, None]()
    for number, written_name in enumerate(names, 1):
        name = stem = written_name or f"column_{number}"
        while name in unique or (name != written_name and name in written):
            repeats[stem] = repeats.get(stem, 1) + 1
            name = f"{stem}_{repeats[stem]}"
        unique[name] = None
    return list(unique)


def words(name: str) -> str:
    """`Time (s)` is "time" and `PacketCounter` is "packet counter"."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.split(r"[(\[]", name[:80])[0])
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def is_label(name: str) -> bool:
    return bool(_LABEL.fullmatch(words(name)))


def is_likely_label(name: str) -> bool:
    return bool(_LIKELY_LABEL.fullmatch(words(name)))


def is_recording(name: str) -> bool:
    return bool(_RECORDING.fullmatch(words(name)))


def is_time_or_id(name: str) -> bool:
    # Id is an id, but in capitals NO is a gas.
    return name == "#" or (name != "NO" and bool(_NEVER_A_FEATURE.fullmatch(words(name))))


def is_perhaps_clock(name: str) -> bool:
    """`t` may be a temperature and `rise_time` a measurement, so their values must decide."""
    return bool(_PERHAPS_A_CLOCK.search(words(name)))


def is_axis(name: str) -> bool:
    return bool(_AXIS.fullmatch(words(name)))


def is_remark(name: str) -> bool:
    return bool(_REMARK.fullmatch(words(name)))


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell.strip()))
