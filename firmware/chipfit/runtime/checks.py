"""Checks of arguments, each saying what was expected and what came."""

from chipfit.runtime.program import BUSY, NOT_FINITE

# No size goes beyond this, so that byte offsets stay small ints on a 32-bit board.
LARGEST = 1 << 24
MOST_CLASSES = 4096
# What datasets and models both note about where their samples come from.
NOTES = ("columns", "target_columns", "hop", "trigger", "rate_hz", "trigger_db", "reading")


def expect(holds: object, name: str, expected: object, came: object, error: type = ValueError) -> None:
    if not holds:
        # Cut short first: with a deeper expression, every call would take a frame from the heap.
        came = repr(came)[:60]
        raise error(name + f": expected {expected}, got " + came)


def whole(name: str, value: int, least: int = 1, most: int = LARGEST) -> int:
    if type(value) is not int or not least <= value <= most:
        expect(type(value) is int, name, "a whole number", value, TypeError)
        expect(False, name, f"{least} to {most}", value)
    return value


def real(name: str, value: float, least: float = 0, below: float = 1e6) -> float:
    expect(type(value) is not bool and isinstance(value, (int, float)), name, "a number", value, TypeError)
    if not least <= value < below:
        expect(False, name, f"at least {least} and below {below}", value)
    return float(value)


def size_of(shape: tuple) -> int:
    size = 1
    for length in shape:
        if type(length) is not int or not 0 < length * size <= LARGEST:
            length = size * whole("size", length)
            whole("size", length)
        size *= length
    return size


def class_names(names: list, count: int) -> list[str]:
    expect(not isinstance(names, str), "classes", "a list of names", names, TypeError)
    names = [str(name) for name in names]
    expect(len(names) == len(set(names)) == count, "classes", f"{count} different names", names)
    return names


def class_index(label: "int | str", classes: list[str]) -> int:
    if isinstance(label, str):
        if label in classes:
            return classes.index(label)
    elif 0 <= label < len(classes) and label == int(label):
        return int(label)
    raise ValueError(f"unknown label {repr(label)}: the classes are {classes}")  # noqa: RUF010


def refusal(status: int) -> ValueError:
    """The error for a kernel's status."""
    if status == NOT_FINITE:
        return ValueError(
            "expected finite values, got NaN, infinity or one too large (learning takes up to 1e15)"
        )
    if status == BUSY:
        return ValueError("a callback cannot repeat the call that it interrupted")
    return ValueError("an array has the wrong type or length, or a label is out of range")


class SettingError(ValueError):
    """The remedy is to change the keyword argument named `setting`; or to add to it what is `lacking`."""

    setting = lacking = ""


def bad_setting(setting: str, message: str, lacking: str = "") -> SettingError:
    error = SettingError(message)
    error.setting, error.lacking = setting, lacking
    return error
