"""The front ends for signals as graph operations."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto

from chipfit.signal import mfcc, rocket
from chipfit.signal import mfcc_kernels as cepstral
from chipfit.signal.front_end import FrontEnd
from chipfit.signal.spectrum import BandPowers, Features, Spectrum
from chipfit_host.exchange.exporting.writer import Writer


def write_features(graph: Writer, x: str, features: FrontEnd) -> str:
    """From (batch, channels, length) to (batch, n_features)."""
    return _WRITERS[features.kind](graph, x, features)


def _summary(graph: Writer, x: str, features: Features) -> str:
    origin, mean, centred = _centred(graph, x)
    variance = graph.add("ReduceMean", graph.add("Mul", centred, centred), axes=[2])

    power = _power(graph, centred, features)
    # Bin k belongs to band floor(log2 k), and bin 0 to none.
    band_of_bin = np.array([k.bit_length() - 1 for k in range(features.half + 1)])
    bands = graph.add("MatMul", power, np.equal.outer(band_of_bin, range(features.bands)).astype(float))
    bands = graph.add("Reshape", bands, [-1, features.shape[0], features.bands])

    parts = (
        graph.add("Add", origin, mean),
        graph.add("Sqrt", variance),
        graph.add("ReduceMin", x, axes=[2]),
        graph.add("ReduceMax", x, axes=[2]),
        graph.add("Log", graph.add("Add", bands, 1e-9)),
    )
    return graph.add("Flatten", graph.add("Concat", *parts, axis=2))


def _spectrum(graph: Writer, x: str, features: Spectrum) -> str:
    bands = _tapered_bands(graph, x, features, features.equal_bands(), np.ones(features.half))
    return graph.add("Reshape", graph.add("Log", graph.add("Add", bands, 1e-9)), [-1, features.n_features])


def _mfcc(graph: Writer, x: str, features: mfcc.MFCC) -> str:
    places = np.arange(features.frames)
    starts = np.minimum(places * features.step, features.shape[1] - features.frame_length)
    indices = graph.add("Add", starts[:, None], np.arange(features.frame_length))
    frames = graph.add("Gather", graph.add("Flatten", x), indices, axis=1)
    mel_bands, mel_weights, cosines = features.filters()
    bands = _tapered_bands(graph, frames, features, mel_bands, mel_weights)
    bands = graph.add("Reshape", bands, [-1, features.frames, mfcc.BANDS])

    energies = graph.add("ReduceSum", bands, [2])
    peak = graph.add("ReduceMax", energies, axes=[1])
    noise = graph.add("Mul", graph.add("ReduceMin", energies, axes=[1]), cepstral.ABOVE_NOISE)
    noise = graph.add("Min", noise, graph.add("Mul", peak, cepstral.SURELY_SOUND))
    least = graph.add("Max", noise, graph.add("Mul", peak, cepstral.FAINTEST))
    is_sound = graph.add("Cast", graph.add("GreaterOrEqual", energies, least), to=TensorProto.FLOAT)
    first = graph.add("ArgMax", is_sound, axis=1)
    last = graph.add("ArgMax", is_sound, axis=1, select_last_index=1)
    kept = graph.add("Sub", graph.add("Add", last, 1), first)

    slots = np.arange(mfcc.SLOTS)[:, None]
    start, end = (
        graph.add("Add", first, graph.add("Div", graph.add("Mul", kept, edge), mfcc.SLOTS))
        for edge in (slots, slots + 1)
    )
    end = graph.add("Max", end, graph.add("Add", start, 1))
    is_in = graph.add("And", graph.add("GreaterOrEqual", places, start), graph.add("Less", places, end))
    weights = graph.add("Cast", is_in, to=TensorProto.FLOAT)
    weights = graph.add("Div", weights, graph.add("ReduceSum", weights, [2]))

    shares = graph.add("Div", bands, graph.add("Max", peak, cepstral.LEAST_PEAK))
    logs = graph.add("MatMul", weights, graph.add("Log", graph.add("Add", shares, cepstral.FLOOR)))
    return graph.add("Flatten", graph.add("MatMul", logs, np.reshape(cosines, (-1, mfcc.BANDS)).T))


def _rocket(graph: Writer, x: str, features: rocket.MiniRocket) -> str:
    features.require_biases()
    channels, length = features.shape
    taps = [[*map(int, bundle[:2] + own)] for bundle in rocket.TAPS.split() for own in bundle[2:]]
    weights = np.full((len(taps), 9), -1 / 3)
    np.put_along_axis(weights, np.array(taps), 2 / 3, axis=1)
    centred = graph.add("Sub", x, np.reshape(features.levels, (channels, 1)))
    mixes, biases = np.reshape(features.mixes, (-1, 1, channels)), np.array(features.biases)

    groups = []
    for group, dilation in enumerate(features.dilations):
        own, edge = np.arange(rocket.IN_A_GROUP) + group * rocket.IN_A_GROUP, 4 * dilation
        mixed = graph.add("MatMul", mixes[group], centred)
        outputs = graph.add(
            "Conv", mixed, weights[own % len(taps), None], dilations=[dilation], pads=[edge] * 2
        )
        above = graph.add("Cast", graph.add("Greater", outputs, biases[own, None]), to=TensorProto.FLOAT)
        inner = graph.add("Slice", above, [edge], [length - edge], [2])
        shares = (graph.add("ReduceMean", part, axes=[2], keepdims=0) for part in (inner, above))
        is_inner = graph.add("Cast", (own // 3 + own // len(taps)) % 2, to=TensorProto.BOOL)
        groups.append(graph.add("Where", is_inner, *shares))
    return graph.add("Slice", graph.add("Concat", *groups, axis=1), [0], [features.n_features], [1])


def _centred(graph: Writer, frames: str) -> tuple[str, str, str]:
    """Each frame's first value, its mean relative to that, and the frame less both.

    As on the board, a large offset then costs no digits.
    """
    origin = graph.add("Slice", frames, [0], [1], [2])
    relative = graph.add("Sub", frames, origin)
    mean = graph.add("ReduceMean", relative, axes=[2])
    return origin, mean, graph.add("Sub", relative, mean)


def _power(graph: Writer, frames: str, features: BandPowers) -> str:
    """From (batch, frames, values) to a row of bins for each frame of each sample."""
    signals = graph.add("Reshape", frames, [-1, features.frame_length, 1])
    spectrum = graph.add("DFT", signals, 2 * features.half, axis=1, onesided=1)
    return graph.add("ReduceSumSquare", spectrum, axes=[2], keepdims=0)


def _tapered_bands(
    graph: Writer, frames: str, features: BandPowers, bands: Sequence[int], weights: ArrayLike
) -> str:
    """`bands` holds each one's first bin and number of bins, and `weights` those of all the bins."""
    firsts, counts = np.reshape(bands, (-1, 2)).T
    bins = np.concatenate([first + np.arange(count) for first, count in zip(firsts, counts, strict=True)])
    matrix = np.zeros((features.half + 1, len(counts)))
    matrix[bins, np.repeat(range(len(counts)), counts)] = np.asarray(weights)[: len(bins)]
    tapered = graph.add("Mul", _centred(graph, frames)[2], np.hanning(features.frame_length + 1)[:-1])
    return graph.add("MatMul", _power(graph, tapered, features), matrix)


_WRITERS: dict[str, Callable[..., str]] = {
    "raw": lambda graph, x, _: graph.add("Flatten", x),
    "summary": _summary,
    "spectrum": _spectrum,
    "mfcc": _mfcc,
    "rocket": _rocket,
}
