"""The evidence that a sample is a sensor's error. error_codes.py states the rule."""

from chipfit.kernels.language import Floats, Ints

# What sensors give when they have no reading. Drivers often divide 16-bit readings by 10 or 100.
_CODES = (
    65535.0,
    6553.5,
    655.35,
    32767.0,
    3276.7,
    327.67,
    -32768.0,
    -3276.8,
    -327.68,
    -127.0,
    -999.0,
    -9999.0,
)


def _is_error_code(value: float) -> int:
    """To within the rounding of a float32."""
    found = 0
    # Most readings are smaller than any code.
    if abs(value) > 100.0:
        for code in _CODES:
            found |= 1 if abs(value - code) < 2e-7 * abs(code) else 0
    return found


def find_code(x: Floats, size: int) -> int:
    found = 0
    for i in range(size):
        found |= _is_error_code(x[i])
    return found


def widen(row: Floats, size: int, low: Floats, high: Floats) -> int | None:
    """Widens the ranges to take in a row, unless it has a code. Then it gives 1."""
    if find_code(row, size):
        return 1
    for i in range(size):
        low[i] = min(low[i], row[i])
        high[i] = max(high[i], row[i])


def is_error(row: Floats, size: int, low: Floats, high: Floats, counts: Ints, classes: int) -> int:
    """Whether the row has values that are beyond their range by more than that range, and all are codes."""
    samples = float(max(counts[classes], 1))
    # The range of a few samples may be narrow by chance.
    leeway = 1.0 + 30.0 / (samples * samples)
    has_far_value = 0
    are_codes = 1
    for i in range(size):
        if max(low[i] - row[i], row[i] - high[i]) > leeway * (high[i] - low[i]):
            has_far_value = 1
            are_codes &= _is_error_code(row[i])
    return has_far_value & are_codes
