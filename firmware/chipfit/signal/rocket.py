"""MiniRocket (Dempster, Schmidt and Webb, 2021). It suits shapes in time. rocket_learning.py fits it."""

from array import array

from chipfit import TYPE_CHECKING, training_left_out
from chipfit.memory import zeros
from chipfit.runtime.checks import whole
from chipfit.runtime.program import Given, core, load_kernels
from chipfit.signal.front_end import FrontEnd, record_taking

if TYPE_CHECKING:
    from chipfit.signal.front_end import Samples

_kernels = load_kernels("signal.rocket_kernels")
IN_A_GROUP = 21
# Each of the 84 ways to choose three taps of nine, once: two taps, and three others that each complete them.
TAPS = (
    "01234 17234 46058 06127 27348 68017 16237 38015 05168 26378 58126 15267 37048 04578 "
    "25367 57068 14256 36478 03456 24356 48135 13245 35467 02345 18027 47568 07128 28034"
)
_TAPS = array("B", [int(tap) for tap in TAPS if tap != " "])


class MiniRocket(FrontEnd):
    """A feature is the share of places at which a dilated convolution exceeds its bias."""

    kind = "rocket"
    needs_fitting = True

    def __init__(self, channels: int, length: int, n_features: int = 336) -> None:
        shape = (whole("channels", channels), whole("length", length, 9, 1 << 16))
        super().__init__(shape, whole("n_features", n_features, 1, 20_000), shape + (n_features,))
        groups = -(-n_features // IN_A_GROUP)
        self.dilations = array("i", [int(((length - 1) / 8) ** (g / groups) + 1e-3) for g in range(groups)])
        # A group convolves the sum of the channels, each less its level and times its weight in `mixes`.
        self.levels, self.mixes = zeros(channels), zeros(whole("size", groups * channels))
        self.biases = zeros(groups * IN_A_GROUP)

    def stored(self) -> dict:
        fitted = None if self.needs_fitting else (self.dilations, self.levels, self.mixes, self.biases)
        return dict(super().stored(), fitted=fitted)

    @classmethod
    def restore(cls, stored: dict) -> "MiniRocket":
        rocket = cls(*stored["settings"])
        if fitted := stored["fitted"]:
            for place, values in enumerate((rocket.dilations, rocket.levels, rocket.mixes, rocket.biases)):
                values[:] = fitted[place].read(len(values), "f" if place else "i")
            for dilation in rocket.dilations:
                whole("dilation", dilation, 1, (rocket.shape[1] - 1) // 8)
            rocket.needs_fitting = False
        return rocket

    def record_groups(self, first: "int | Given", count: int) -> tuple[tuple, tuple, tuple[array, ...]]:
        """An operation that takes a sample, and one that works out the features of some groups.

        Then their arrays: for all features, the sample, and a group's mix of it with its padding.
        """
        channels, length = self.shape
        margin = 4 * max(self.dilations)
        arrays = self.scratch(len(self.biases), channels * length, length + 2 * margin, length + 2 * margin)
        tables = (_TAPS, self.dilations, self.mixes, self.levels, self.biases)
        convolve = (_kernels.shares, first, count) + arrays + tables + (channels, length, margin)
        return record_taking(arrays[1], channels * length), convolve, arrays[:3]

    def require_biases(self) -> None:
        if self.needs_fitting:
            raise ValueError("this MiniRocket has no biases yet: train its model, or call its fit(data)")

    def record(self, y: array) -> list[tuple]:
        self.require_biases()
        take, convolve, (shares, _, _) = self.record_groups(0, len(self.dilations))
        return [take, convolve, (core.give, y, len(y), shares, self.n_features)]

    def fit(self, samples: "Samples") -> None:
        raise training_left_out()
