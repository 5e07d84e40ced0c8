"""What a standalone module runs on the board. standalone.py joins it with the definitions that it imports.

Its `run` and `Program` take the place of the library's. The constants are filled in for each model,
and a branch on one is then cut out, with all that only it needs.
"""

# pyright: reportMissingImports=false, reportAttributeAccessIssue=false
import sys
from array import array

from uctypes import addressof

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import refusal
from chipfit.runtime.native import link
from chipfit.runtime.operations import WRONG_ARGUMENT
from chipfit.runtime.samples import floats, signal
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
_N_INPUTS = 0
_N_OUTPUTS = 0
_IS_CLASSIFIER = False
_IS_SIGNAL = False
_TAKES_FLAT = False
_CHANNELS_LAST = False
_SHAPE = (0, 0)
_CUTTING = ()
# Whether its samples are short lists, which need few of the ways of converting one.
_IS_PLAIN = False
# After nothing, four types and the kernels, words point to these: bytes, or a number of zero bytes.
_BUFFERS = ()
_FIRST_BUFFER = 6
# The programs' different words; and for each, which of those addresses to add to it.
_WORDS = b""
_PLACES = b""
# For each answer the numbers of its words, or why there is none. These and the places are of one type.
_PROGRAMS = ()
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
_targets = [0, id(memoryview), id(list), id(tuple), id(float), kernels_address] + list(_BUFFERS)  # noqa: RUF005
_codes: list[array | None] = [None] * _SETUP


def _linked(answer: int) -> array:
    """An answer's working memory is allocated when it is first asked for."""
    if isinstance(_PROGRAMS[answer], str):
        raise ValueError(_PROGRAMS[answer])
    code, words, places = array("l"), array("l", _WORDS), array(_TYPECODE, _PLACES)
    for number in array(_TYPECODE, _PROGRAMS[answer]):
        place = places[number]
        target = _targets[place]
        if place >= _FIRST_BUFFER:
            _targets[place] = target = bytearray(target) if isinstance(target, int) else target
            target = addressof(target)
        code.append(words[number] + target)
    return code


def _answer(answer: int, x: "Sample", out: array | None) -> int:
    code = _codes[answer] = _codes[answer] or _linked(answer)
    status = run(code, x, out) if _TAKES_FLAT else WRONG_ARGUMENT
    if _IS_SIGNAL:  # noqa: SIM102
        if status == WRONG_ARGUMENT:
            x = signal(x, _SHAPE, _CHANNELS_LAST)
            status = run(code, x, out)
    if status == WRONG_ARGUMENT:
        if _IS_PLAIN:
            values = array("f", list(x))  # pyright: ignore[reportArgumentType]
            if len(values) != _N_INPUTS:
                raise ValueError(f"expected {_N_INPUTS} values, got {len(values)}")
            status = run(code, values, out)
        else:
            status = run(code, memoryview(x), out) if isinstance(x, (bytes, bytearray)) else status
            status = run(code, floats(x, _N_INPUTS), out) if status == WRONG_ARGUMENT else status
    if status < 0:
        raise refusal(status)
    return status


def _values(answer: int, x: "Sample", out: array | None) -> array:
    if out is None:
        out = array("f", bytes(4 * _N_OUTPUTS))
    _answer(answer, x, out)
    return out


def predict(x: "Sample") -> int | float | array:
    if _IS_CLASSIFIER:
        return _answer(_PREDICT, x, None) - 1
    else:
        values = _values(_SCORES, x, None)
        return values if len(values) > 1 else values[0]


def classify(x: "Sample") -> str | None:
    best = _answer(_CLASSIFY, x, None)
    return classes[best - 1] if best <= len(classes) else None


def scores(x: "Sample", out: array | None = None) -> array:
    return _values(_SCORES, x, out)


def predict_proba(x: "Sample", out: array | None = None) -> array:
    return _values(_PROBABILITIES, x, out)


if _IS_SIGNAL:

    def window() -> Window:
        return Window(*_SHAPE + _CUTTING)


class Program:
    def __init__(self, *operations: tuple) -> None:
        self.buffers = []
        self.code = link(operations, self.buffers)


if _HAS_SETUP:
    run(_linked(_SETUP))
