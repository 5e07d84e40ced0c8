"""Turns a sample, in whatever form it comes, into the flat array('f') that kernels take."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, refusal, size_of
from chipfit.runtime.program import NOT_FINITE, Given, Program, core, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TypeGuard, TypeVar

    from chipfit.model import Model
    from chipfit.signal.window import Window

    # Numbers, rows of readings, or a Window.
    Sample = Sequence[float] | Sequence[Sequence[float]] | array | memoryview | Window
    Values = TypeVar("Values")

# Made once, as building a tuple would allocate.
_NUMBERS = (float, int, bool)
_NOT_SEQUENCES = (str, dict, set)
_PLAIN = (list, tuple, array, memoryview)
_BLOCKS = (array, memoryview, bytes, bytearray)
# From this length on, a kernel converts a block faster than Python does.
_LONG = 128


def is_number(x: object) -> bool:
    return isinstance(x, _NUMBERS)


def is_sequence(x: object) -> "TypeGuard[Sequence]":
    try:
        len(x)  # type: ignore
    except TypeError:
        return False
    return not isinstance(x, _NOT_SEQUENCES)


def by_position(x: "Values") -> "Values":
    """A pandas DataFrame or Series as lists, since their `x[i]` goes by label. Anything else as it is."""
    return x.to_numpy().tolist() if hasattr(x, "to_numpy") else x  # type: ignore


def floats(x: object, size: int | None = None) -> array:
    """A new array of the numbers in a sequence, or in its rows."""
    is_plain = type(x) in _PLAIN
    if not is_plain:
        x = x.flat() if hasattr(x, "full") else by_position(x)  # type: ignore
        expect(is_sequence(x), "values", "a sequence of numbers", x, TypeError)
    if TYPE_CHECKING:
        assert is_sequence(x)
    if size == len(x) >= _LONG and type(x) in _BLOCKS:
        values, take = zeros(len(x)), load_kernels("kernels.converting").take_block
        if not run(Program((take, Given("#"), values, size)).code, memoryview(x)):  # type: ignore
            return values
    if len(x) and type(x[0]) not in _NUMBERS and is_sequence(x[0]):
        values = floats(x[0])
        width = len(values)
        for row in range(1, len(x)):
            values.extend(floats(x[row], width))
    else:
        # An array takes bytes raw, and trusts any other sequence to stop where its length says.
        try:
            values = array("f", x if is_plain else [x[i] for i in range(len(x))])
        except OverflowError:
            raise refusal(NOT_FINITE) from None
    if size is not None and len(values) != size:
        raise ValueError(f"expected {size} values, got {len(values)}")
    return values


def copy_row(row: array, x: object) -> array:
    """Fills an array from a sequence, or from a lone number, allocating nothing."""
    is_lone = isinstance(x, _NUMBERS)
    if not (is_lone or type(x) in _PLAIN):
        x = by_position(x)
        expect(is_sequence(x), "values", "a sequence of numbers", x, TypeError)
    if TYPE_CHECKING:
        assert is_sequence(x)
    count = 1 if is_lone else len(x)
    if count != len(row):
        raise ValueError(f"expected {len(row)} values, got {count}")
    try:
        for i in range(count):
            row[i] = x if is_lone else x[i]
    except OverflowError:
        raise refusal(NOT_FINITE) from None
    return row


def sample_for(model: "Model", x: "Sample") -> array:
    if model.is_signal:
        return signal(x, model.input_shape, model.channels_last)
    size = size_of(model.input_shape)
    scaled = model.byte_scaling and module("runtime.pixels").scaled(x, size, model.byte_scaling)
    return scaled or floats(x, size)


def signal(x: object, shape: tuple, may_be_flat: bool = False) -> array:
    """The channel-major values of a Window, or of rows of readings."""
    return x.full(shape) if hasattr(x, "full") else _from_readings(x, shape, may_be_flat)  # type: ignore


def _from_readings(x: object, shape: tuple, may_be_flat: bool) -> array:
    channels, length = shape
    if channels == 1:
        return floats(x, length)
    x = by_position(x)
    if not (may_be_flat or (is_sequence(x) and len(x) == length and is_sequence(x[0]))):
        # A flat list in the wrong order would pass every check and give nonsense.
        expect(False, "signal", f"a Window, or {length} readings of {channels} values", x)
    values = zeros(channels * length)
    readings = Given("f", zeros(len(values)), channels)
    program = Program((core.transpose, readings, values, length, channels))
    if run(program.code, x) and (status := run(program.code, floats(x, len(values)))):
        raise refusal(status)
    return values
