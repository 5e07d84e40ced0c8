"""What every standalone module runs on the board. standalone.py joins it with all that it imports.

Its `run`, `Program` and `shortage` take the place of the library's. The constants are filled in for each
model, and a branch on one is then cut out, with all that only it needs.
"""

# pyright: reportMissingImports=false, reportAttributeAccessIssue=false
import sys
from array import array

from uctypes import addressof

from chipfit import TYPE_CHECKING
from chipfit.memory import is_rtc_ram
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.native import link
from chipfit.runtime.operations import WRONG_ARGUMENT
from chipfit.runtime.samples import floats, is_sequence, signal
from chipfit.signal.monitor import Monitor, signal_monitor
from chipfit.signal.window import Window

if TYPE_CHECKING:
    from chipfit.runtime.samples import Sample


def locate() -> int:
    """Becomes the kernels' machine code, which starts by giving a quarter of its own address."""
    raise NotImplementedError


def run(code: array, *given: object) -> int:
    """Becomes the native entry."""
    raise NotImplementedError


classes: list[str] = []
rate_hz = None
# The firmware that it fits: its sys.implementation._mpy, a word in its _machine, and what to say if not.
_MPY = 0
_CHIP = ""
_MISFIT = ""
_USES_VECTORS = False
_N_INPUTS = 0
_N_OUTPUTS = 0
_IS_CLASSIFIER = False
_IS_SIGNAL = False
_TAKES_FLAT = False
_CHANNELS_LAST = False
_SHAPE = (0, 0)
_CUTTING = ()
# What a monitor calls input that `classify` declines.
_UNKNOWN = None
_LEARNS = False
_CAN_GROW = False
# Whether its samples are short lists, which need few of the ways of converting one.
_IS_PLAIN = False
# After nothing, four types and the kernels, words point to these: bytes, or a number of zero bytes.
_BUFFERS = ()
_FIRST_BUFFER = 6
# For each number of added classes: the programs' different words, and which of those addresses each gets.
_WORDS = (b"",)
_PLACES = (b"",)
_PLACE_TYPECODE = ""
# For each program the numbers of its words, or why there is none.
_PROGRAMS = ()
_N_PROGRAMS = 0
_TYPECODE = ""
_HAS_SETUP = False
_PREDICT = 0
_CLASSIFY = 1
_SCORES = 2
_PROBABILITIES = 3
_SETUP = 4

if getattr(
    sys.implementation, "_mpy", 0
) & 0xFFFF != _MPY or _CHIP not in sys.implementation._machine.replace("-", ""):
    raise ImportError(_MISFIT)

kernels_address = locate() << 2
_targets: list = [0, id(memoryview), id(list), id(tuple), id(float), kernels_address] + list(_BUFFERS)
_codes: list[array | None] = [None] * _N_PROGRAMS


def _n_added() -> int:
    """Of classes, since it was exported."""
    return 0


def _require_ready() -> None:
    """Raises ValueError if it has learnt too little to answer."""


def _code(number: int) -> array:
    """A program's working memory is allocated when it is first asked for."""
    if _LEARNS:  # noqa: SIM102
        if number < _SETUP:
            _require_ready()
    code = _codes[number] = _codes[number] or _linked(number, _n_added() if _CAN_GROW else 0)
    return code


def _linked(number: int, added: int) -> array:
    if isinstance(_PROGRAMS[number], str):
        raise ValueError(_PROGRAMS[number])
    words, places = array("l", _WORDS[added]), array(_PLACE_TYPECODE, _PLACES[added])
    code = array("l", array(_TYPECODE, _PROGRAMS[number]))
    for at in range(len(code)):
        word = code[at]
        code[at] = words[word]
        if place := places[word]:
            target = _targets[place]
            if place >= _FIRST_BUFFER:
                _targets[place] = target = bytearray(target) if type(target) is int else target
                target = addressof(target)
                if _USES_VECTORS:  # noqa: SIM102
                    if is_rtc_ram(target):
                        raise MemoryError
            code[at] += target
    return code


def _answer(answer: int, x: "Sample", extra: array | int | None, weight: int = 1) -> int:
    code = _codes[answer] or _code(answer)
    status = run(code, x, extra, weight) if _TAKES_FLAT else WRONG_ARGUMENT
    if _IS_SIGNAL:  # noqa: SIM102
        if status == WRONG_ARGUMENT:
            x = signal(x, _SHAPE, _CHANNELS_LAST)
            status = run(code, x, extra, weight)
    if status == WRONG_ARGUMENT:
        if _IS_PLAIN:
            if _LEARNS:
                expect(is_sequence(x), "values", "a sequence of numbers", x, TypeError)
            values = array("f", list(x))  # pyright: ignore[reportArgumentType]
            if len(values) != _N_INPUTS:
                raise ValueError(f"expected {_N_INPUTS} values, got {len(values)}")
            status = run(code, values, extra, weight)
        else:
            status = run(code, memoryview(x), extra, weight) if isinstance(x, (bytes, bytearray)) else status
            status = run(code, floats(x, _N_INPUTS), extra, weight) if status == WRONG_ARGUMENT else status
    if status < 0:
        raise refusal(status)
    return status


def _values(answer: int, x: "Sample", out: array | None) -> array:
    if out is None:
        out = array("f", bytes(4 * (_N_OUTPUTS + _n_added() if _CAN_GROW else _N_OUTPUTS)))
    _answer(answer, x, out)
    return out


def predict(x: "Sample") -> int | float | array:
    if _IS_CLASSIFIER:
        # Going through `_answer` takes longer than a small model does.
        code = _codes[_PREDICT] if _TAKES_FLAT else None
        best = run(code, x) if code else 0
        return (best if best > 0 else _answer(_PREDICT, x, None)) - 1
    else:
        values = _values(_SCORES, x, None)
        return values if len(values) > 1 else values[0]


def classify(x: "Sample") -> str | None:
    code = _codes[_CLASSIFY] if _TAKES_FLAT else None
    best = run(code, x) if code else 0
    best = best if best > 0 else _answer(_CLASSIFY, x, None)
    return classes[best - 1] if best <= len(classes) else None


def scores(x: "Sample", out: array | None = None) -> array:
    return _values(_SCORES, x, out)


def predict_proba(x: "Sample", out: array | None = None) -> array:
    return _values(_PROBABILITIES, x, out)


if _IS_SIGNAL:

    def window() -> Window:
        return Window(*_SHAPE + _CUTTING)

    def monitor(**options: float) -> Monitor:
        return _monitor(options)

    def _monitor(options: dict) -> Monitor:
        chosen = dict({"rate_hz": rate_hz, "unknown": _UNKNOWN}, **options)
        return signal_monitor(classify, classes or [], _SHAPE, _CUTTING, **chosen)  # type: ignore


def shortage(size: int, advice: str) -> MemoryError:
    """The library's also measures the heap, which takes 2 kB of code."""
    return MemoryError(f"this needs {size} more bytes. {advice}")


class Program:
    def __init__(self, *operations: tuple) -> None:
        self.buffers = []
        self.code = link(operations, self.buffers)


if _HAS_SETUP:
    run(_linked(_SETUP, 0))
