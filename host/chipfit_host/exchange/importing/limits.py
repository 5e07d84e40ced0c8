"""How much a file may ask for. Each limit is checked before the memory for it is taken."""

import math
from collections.abc import Sequence

from chipfit.runtime.checks import LARGEST
from chipfit_host.errors import ChipfitError

MOST_BYTES = 1 << 27
MOST_OPERATORS = 4096
MOST_UNROLLED = 1 << 15
MOST_WEIGHTS = LARGEST
MOST_NESTING = 4


def check_count(what: str, count: int, most: int) -> None:
    if count > most:
        raise ChipfitError(f"it has {count:,} {what}, and chipfit's limit is {most:,}.")


class Allowance:
    """Counts values, as a few bytes can stand for many: by a shape, or by naming one array many times."""

    def __init__(self, what: str, most: int) -> None:
        self._what, self._most, self._taken = what, most, 0

    def take(self, shape: Sequence[int]) -> None:
        self._taken += abs(math.prod(map(int, shape)))
        check_count(f"{self._what} or more", self._taken, self._most)
