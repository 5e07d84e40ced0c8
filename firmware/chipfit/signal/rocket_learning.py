"""Fits MiniRocket to some training samples. It needs no labels."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import Given, Program, load_kernels, run, small_zeros
from chipfit.signal import rocket

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.signal.front_end import Samples

_kernels = load_kernels("signal.rocket_learning_kernels")
_HALVINGS = 21
_MOST_CHANNELS_MIXED = 9
# A channel whose mean is more deviations than this from zero has that mean taken off.
_FAR_FROM_ZERO = 3


class MiniRocket(rocket.MiniRocket):
    def fit(self, samples: "Samples") -> None:
        """A group's biases are quantiles of its outputs on one of the samples."""
        expect(len(samples), "samples", "at least one", 0)
        groups = len(self.dilations)
        take, convolve, (shares, sample, padded) = self.record_groups(Given(), 1)
        load = Program(take)
        self._fit_mixes(samples, load, sample)
        bisect = (_kernels.bisect, Given(), Given(), self.biases, shares, padded, len(padded))
        narrow = Program(convolve, bisect)
        # Steps of the golden ratio, 633 / 1024, visit every class, however the samples are sorted.
        chosen = [(group * 633 + 512) % 1024 * len(samples) >> 10 for group in range(groups)]
        self.biases[:] = zeros(len(self.biases))
        for place, x in enumerate(_flat(samples)):
            if place in chosen:
                run(load.code, x)
                for group in range(groups):
                    for halvings in range(_HALVINGS if chosen[group] == place else 0):
                        run(narrow.code, group, group, halvings)
        self.needs_fitting = False

    def _fit_mixes(self, samples: "Samples", load: Program, sample: array) -> None:
        """Standardises the channels, so that their units do not matter, and gives each group a few."""
        channels, length = self.shape
        sums, squares, origins = small_zeros(channels), small_zeros(channels), small_zeros(channels)
        add = Program((_kernels.add_moments, sample, origins, sums, squares, channels, length))
        for place, x in enumerate(_flat(samples)):
            if status := run(load.code, x):
                raise refusal(status)
            for channel in range(0 if place else channels):
                origins[channel] = sample[channel * length]
            run(add.code)
        count, scales = len(samples) * length, []
        for channel in range(channels):
            expect(squares[channel] < 1e37, "samples", "values below 1e15", origins[channel])
            mean = sums[channel] / count
            variance = squares[channel] / count - mean * mean
            # The padding is zeros, as in the paper, unless an offset would make that swamp the signal.
            mean += origins[channel]
            self.levels[channel] = mean if mean * mean > _FAR_FROM_ZERO**2 * variance else 0
            scales.append(variance**-0.5 if variance > 1e-30 else 0)
        self.mixes[:] = zeros(len(self.mixes))
        state = 1
        for group in range(len(self.dilations)):
            # Each channel leads in its turn, and few channels are likelier than many.
            channel = group % channels
            for _ in range(int((min(channels, _MOST_CHANNELS_MIXED) + 1) ** (group * 633 % 1024 / 1024))):
                self.mixes[group * channels + channel] = scales[channel]
                state = state * 75 % 65537
                channel = state % channels


def _flat(samples: "Samples") -> "Iterator[array]":
    if isinstance(samples, (list, tuple)):
        return iter(samples)
    return (x for x, _ in samples.samples())
