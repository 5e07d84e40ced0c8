"""Windows and front ends."""

import random
from array import array

import chipfit as cf
from chipfit.signal import rocket_learning_kernels as fitting
from kernel_kit import values


def _whole_numbers(typecode, count, most=100):
    return array(typecode, [random.randrange(most) for _ in range(count)])


def windows(_):
    for length in (2, 3, 5, 9, 17):
        channels = 1 if length in (3, 9) else random.randint(2, 9)
        features = cf.Features(channels, length)
        for window in (cf.Window(channels, length), cf.Window(channels, length, trigger=1e-3)):
            for reading in [[0.0] * channels] * 3 + [values(channels) for _ in range(length)]:
                if window.push(reading):
                    features(window)


def blocks(twin):
    for typecode in "fhHiBb":
        for window in (cf.Window(1, 40, hop=31), cf.Window(1, 300, trigger_db=15)):
            for block in (_whole_numbers(typecode, 70, 2), _whole_numbers(typecode, 291)):
                list(window.feed(block))
    list(cf.Window(5, 300, trigger_db=15).feed(_whole_numbers("h", 200)))
    # Here the sound is stored from an aligned place.
    aligned = cf.Window(1, 256, trigger_db=15)
    list(aligned.feed(_whole_numbers("h", 64, 2) + _whole_numbers("h", 70)))
    # Long enough for the background to be renewed.
    list(cf.Window(1, 300, trigger_db=15).feed(_whole_numbers("h", 2100)))
    # As a long window holds them.
    for window in (cf.Window(1, 40, hop=31), cf.Window(1, 300, trigger_db=15)):
        window._allocate("h")
        ((kernel, _, _, *rest),) = window._feed.operations
        for block in (_whole_numbers("h", 70, 2), _whole_numbers("h", 291)):
            twin([(kernel, block, len(block), ord("h"), 0, *rest)])


def front_ends(_):
    for typecode, length in zip("fhHiBb", (19, 23, 35, 67, 131, 259), strict=True):
        x = _whole_numbers(typecode, length)
        cf.Spectrum(1, length, 5)(x)
        cf.MFCC(length, 1000)(x)


def rocket(twin):
    """Fitting ends on ties, which rounding decides, so these biases are made up: no output is near them."""
    for length in (19, 33):
        features = cf.MiniRocket(1, length, 42)
        features.mixes[:], features.needs_fitting = array("f", (1, 2)), False
        features.biases[:] = array("f", [random.randrange(-30, 30) + 0.5 for _ in range(42)])
        features(_whole_numbers("h", length))
        moments = (values(2), values(2), values(2), 2, length)
        twin([(fitting.add_moments, values(2 * length), *moments)])
        for halvings in (0, 20):
            twin([(fitting.bisect, 1, halvings, values(42), values(42), values(length), length)])
