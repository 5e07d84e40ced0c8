"""Values that may stand for no reading: error codes and markers. Size alone is no sign of one."""

import math
from array import array
from collections.abc import Sequence
from itertools import chain, filterfalse

from chipfit.learning.error_code_kernels import find_code
from chipfit_host.readers.cells import spread

_FEWEST_ROWS = 20
_GAP = 0.2  # of the range of the others


def wild_values(values: Sequence[float]) -> list[float]:
    """The lowest and the highest value, if they are wild."""
    sample = sorted(filterfalse(math.isnan, spread(values, 400)))
    if len(sample) < _FEWEST_ROWS:
        return []
    wild = []
    # min and max pass over a NaN unless it comes first.
    for extreme in (end(chain(sample[:1], values)) for end in (min, max)):
        others = [value for value in sample if value != extreme]
        # A marker comes again and again, clear of readings that vary. Zero is more often a true reading.
        is_marker = extreme != 0 and len(sample) - len(others) >= 3 and len(set(others)) >= _FEWEST_ROWS
        is_clear = others and max(others[0] - extreme, extreme - others[-1]) > _GAP * (others[-1] - others[0])
        if is_clear and (is_marker or find_code(array("f", [extreme]), 1)):
            wild.append(extreme)
    return wild
