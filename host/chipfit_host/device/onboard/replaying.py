"""The board's end of `--live`: a monitor, which is given a recording a file at a time."""

from array import array

import chipfit as cf
from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from chipfit.signal.monitor import Monitor

_monitor: "Monitor"


def start(model_path: str, limit_name: str, limit: float | None, options: dict) -> tuple:
    """Returns the back end's name, the monitor's hold, and the readings that it needs to notice something."""
    global _monitor
    model = cf.load(model_path)
    if limit is not None:
        setattr(model, limit_name, limit)
    _monitor = model.monitor(**options)
    window, hold = _monitor.window, _monitor.hold
    assert window
    return cf.backend(), hold, window.shape[-1] + (hold and hold * window.hop)


def feed(path: str, typecode: str, block_values: int) -> None:
    """Prints each event, after the number of the file's values that had been given by then."""
    block, done = array(typecode, [0] * block_values), 0
    value_bytes = 2 if typecode == "h" else 4
    with open(path, "rb") as file:
        while count := file.readinto(block) // value_bytes:
            done += count
            for name in _monitor.feed(block if count == block_values else memoryview(block)[:count]):
                print("=", done, repr(name))
