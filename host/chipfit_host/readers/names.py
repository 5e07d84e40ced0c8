"""What a column's name says about it, and when two names are the same."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache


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


@lru_cache(64)
def words(name: str, with_unit: bool = False) -> str:
    """`Time (s)` is "time" and `PacketCounter` is "packet counter"."""
    name = name[:80] if with_unit else re.split(r"[(\[]", name[:80])[0]
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _called(pattern: str) -> Callable[[str], bool]:
    """A test of whether a name's words are these."""
    compiled = re.compile(pattern)
    return lambda name: bool(compiled.fullmatch(words(name)))


def _mentioning(pattern: str) -> Callable[[str], bool]:
    return _called(rf".*\b({pattern})\b.*")


_CLASS = r"(labels?|class|classes|klasse|classe|clase|etiqueta)"
_ID = r"( (name|id|no|nr|num|number|index|code))?"
SUBJECT = (
    "subject|subj|participant|user|wearer|person|patient|volunteer|speaker|athlete|driver|animal|device|node"
)
TAKE = "take|trial|rep|rec|recording|sample|session|clip|part|copy|file|data|log|day|sheet|tabelle|img|image"
MOTION_SENSOR = (
    r"(?:total|linear|user|raw|watch|wrist|phone)?[ _]?"
    r"(?:accelerometer|acceleration|accel|acc|gyroscope|gyro|gyr|magnetometer|magnetic[ _]?field|magn?"
    r"|gravity|orientation|barometer)(?:[ _]?uncalibrated)?"
)

is_label = _called(rf"(\w+ )?{_CLASS}( (name|id|index|no))?")
is_recording = _called(rf"(recording|rec|session|take|trial|segment|series){_ID}")
is_group = _called(
    rf"(test )?({SUBJECT}|proband|machine)(id)?{_ID}|(group|sensor|board|unit|engine) (id|no|nr|number)"
)
is_time = _called(
    r"(host |unix |system |sample )?(time ?stamp|time|date|date ?time|millis|micros|epoch|uptime"
    r"|ticks|zeit|datum)( (s|sec|seconds|ms|us|ns|utc))?"
)
is_axis = _called(r"(\w+ )*(a|g|m|acc|accel|gyr|gyro|mag)?[xyz]( axis)?")
is_remark = _called(r"notes?|comments?|remarks?|description")
is_sensor = _called(
    rf"({MOTION_SENSOR}|imu|env|gps|temp|tmp|hum|baro?|press?|lux|quat|euler|ecg|emg|ppg)[\d ]*"
)
is_sensor_column = _called(r"tag|sensor( (name|type))?|source|name|type|topic|channel|variable|metric")
# A file, a worksheet or a block that only says which recording it is, such as take2.
is_take = _called(rf"({TAKE})[\d ]*")
is_weekday = _called(r"(mon|tues|wednes|thurs|fri|satur|sun)day")

# These three are hints, which a column's values must confirm: `Label_Code` holds classes and `class_score`
# does not, and `t` may be a time or a temperature.
is_likely_label = _called(
    rf"(target|category|species|variety|gesture|activity|diagnosis|outcome)( type)?{_ID}"
)
mentions_label = _mentioning(rf"{_CLASS}(id|code|name|num|no)?")
is_perhaps_clock = _mentioning(
    r"t|ts|n|i|ms|us|s|secs?|seconds|time|timestamp|millis|micros|ticks?|elapsed|count|counter|cnt|index"
    r"|sample|frame|packet|step|num|number|sequence"
)

_is_id_or_counter = _called(
    r"(\w+ )*(id|uuid)|idx|row|nr|no|seq|unnamed 0"
    r"|(packet|sample|frame|row|line|sequence) ?(counter|number|num|no|nr|index)|index|counter"
)
_mentions_quantity = _mentioning(
    r"temp|temperature|hum|humidity|rh|moisture|soil|pressure|light|lux|brightness|distance|altitude|rssi"
    r"|battery|volts?|voltage|current|co2|eco2|tvoc|aqi|adc|pulse|heart|spo2|percent|pct"
    r"|\w+ (c|f|mm|cm|mv|ma|pa|hpa|ppm|ppb|bpm|db|dbm)$"
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|-|%|°\w?(/s)?|[mµunk]?(s|g|m|V|A|T|Hz|Pa|W)|hPa"
    r"|cm|sec|min|lux|dps|rpm|dB|deg ?\w?|(m|rad|deg)/s.{0,2}"
)


def is_metadata(name: str) -> bool:
    """Whether it says what was measured or on whom, and so is the same for many rows."""
    return is_label(name) or is_likely_label(name) or is_recording(name) or is_group(name)


def is_id(name: str) -> bool:
    # No is a row's number, but NO is a gas.
    return name == "#" or (name != "NO" and _is_id_or_counter(name))


def is_measurement(name: str) -> bool:
    unit = re.search(r"[(\[](.+)[)\]]$|(%)", name)
    return is_axis(name) or _mentions_quantity(name) or bool(unit and is_unit(unit[1] or unit[2]))


def is_unit(cell: str) -> bool:
    return bool(_UNIT.fullmatch(cell.strip()))
