"""Errors that a caller may want to act on. What it needs for that is in their type and attributes."""

from chipfit.runtime.heap import free_bytes


class OutOfMemoryError(MemoryError):
    """`needed` more bytes could not be had, though `free` bytes were not in use."""

    needed = free = 0


class SettingError(ValueError):
    """The remedy is to change the keyword argument named `setting`; or to add to it what is `lacking`."""

    setting = lacking = ""


def shortage(size: int, advice: str) -> OutOfMemoryError:
    free = free_bytes()
    needs = f"this needs {size} more bytes, in large blocks, and {free} are free."
    error = OutOfMemoryError(f"{needs} {advice}, or a board with PSRAM")
    error.needed, error.free = size, free
    return error


def bad_setting(setting: str, message: str, lacking: str = "") -> SettingError:
    error = SettingError(message)
    error.setting, error.lacking = setting, lacking
    return error
