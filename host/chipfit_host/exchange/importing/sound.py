"""Puts the front end that a model of sound was trained with before it, and makes a detector of the two."""

import math
from dataclasses import dataclass

from chipfit.model import Model
from chipfit.network.detector import Detector
from chipfit.network.model import Sequential
from chipfit.network.streaming import Streaming
from chipfit.signal.sound import LONGEST, KeywordMFCC, MelFrames, Microfrontend
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing.graph import Graph
from chipfit_host.plural import counted

# Each front end, and the features of a frame in TensorFlow's and MLPerf's examples.
_FRONT_ENDS: dict[str, tuple[type[MelFrames], int]] = {
    "micro": (Microfrontend, 40),
    "mfcc": (KeywordMFCC, 10),
}
# For a network that takes clips: how often it runs on a stream, and how many runs are averaged.
_CLIP_HOP_MS, _CLIP_SMOOTHING, _CLIP_REST = 200, 2, 2
# As in ESPHome, a wake word counts again after so many frames below the limit.
_REST_FRAMES = 100
_SMOOTHING, _LIMIT = 5, 0.8


@dataclass
class Sound:
    """What is None takes the value that most models of its kind have."""

    kind: str
    rate_hz: int | None = None
    frame_ms: float | None = None
    step_ms: float | None = None
    limit: float | None = None
    smoothing: int | None = None


def has_state(graph: Graph) -> bool:
    return any(node.operator == "DelayLine" for node in graph.nodes)


def put_front_end(graph: Graph, sound: Sound) -> None:
    if graph.features or graph.ensembles():
        raise ChipfitError("--sound is for a network that takes a spectrogram.")
    kind, usual_width = _FRONT_ENDS[sound.kind]
    is_streaming, rate_hz = has_state(graph), sound.rate_hz or 16_000
    if is_streaming and kind is not Microfrontend:
        raise ChipfitError("--sound mfcc scales a whole clip at once, but this model takes a stream.")
    if rate_hz < 2 * kind.highest_hz:
        raise ChipfitError(f"for --sound {sound.kind}, --rate must be at least {2 * kind.highest_hz:g}.")
    frame_ms, step_ms = sound.frame_ms or 30, sound.step_ms or (10 if is_streaming else 20)
    frame_length, step = (int(ms * rate_hz / 1000) for ms in (frame_ms, step_ms))
    if not (64 <= frame_length <= 4096 and 1 <= step <= frame_length):
        raise ChipfitError(
            f"a frame must have 64 to 4,096 readings and a step no more, not {frame_length} and {step}."
        )
    frames, width = _spectrogram_shape(graph, sound.kind, usual_width)
    length = (frames - 1) * step + frame_length
    if not is_streaming:
        length = _roundest(length, step, rate_hz)
    if length > LONGEST:
        raise ChipfitError(
            f"its {frames:,} frames take {length:,} readings, and chipfit's limit is {LONGEST:,}."
        )
    graph.features = kind(length, rate_hz, frame_length, step, width)
    graph.take_flat()
    graph.remark = (
        f"{graph.remark}\nIt takes 16-bit sound at {rate_hz:,} Hz, as {counted(frames, 'frame')} of {width} "
        f"features. A frame is {frame_ms:g} ms long, and one starts every {step_ms:g} ms."
    ).strip()


def _spectrogram_shape(graph: Graph, kind: str, usual_width: int) -> tuple[int, int]:
    """Its frames, and the features of each. A flat input may show them in a Reshape."""
    shape, first = graph.shapes[graph.input][1:], graph.nodes[0]
    sizes, size = [n for n in shape if n > 1], math.prod(shape)
    if len(sizes) == 1 and first.operator == "Reshape":
        sizes = [int(n) for n in graph.constant(first, 1) if n > 1]
    if len(sizes) != 2 and len([n for n in shape if n > 1]) == 1 and size % usual_width == 0:
        sizes = [size // usual_width, usual_width]
    if len(sizes) != 2 or math.prod(sizes) != size or sizes[1] > (40 if kind == "mfcc" else 128):
        raise ChipfitError(
            f"--sound {kind} gives frames by features, which does not fit its input of {shape}."
        )
    return sizes[0], sizes[1]


def _roundest(least: int, step: int, rate_hz: int) -> int:
    """Of the lengths that give as many frames, the one that clips most likely had, such as a second."""
    units = (max(rate_hz // parts, 1) for parts in (4, 10, 100))
    return next((least + -least % unit for unit in units if -least % unit < step), least)


def listening(network: Model, graph: Graph, sound: Sound | None) -> Model:
    """The model that keeps a network's state or listens with it, if one is needed."""
    ear, is_streaming = network.features, has_state(graph)
    if not isinstance(network, Sequential) or not (sound or is_streaming):
        return network
    if not sound or not isinstance(ear, MelFrames):
        model = Streaming(network)
        model.hop = model.input_shape[1] if model.is_signal else None
        model.columns = network.columns
        graph.remark = f"{graph.remark}\nIt keeps state from each sample to the next.".strip()
    elif not network.classes and is_streaming:
        raise ChipfitError("a streaming model of sound must be a classifier. If it is one, pass --classes.")
    elif not network.classes:
        model = network
    else:
        limit = _LIMIT if sound.limit is None else sound.limit
        if is_streaming:
            pacing = sound.smoothing or _SMOOTHING, ear.frames, math.ceil(_REST_FRAMES / ear.frames)
        else:
            stride = round(_CLIP_HOP_MS * ear.rate_hz / 1000 / ear.step)
            pacing = _CLIP_SMOOTHING, min(max(stride, 1), ear.frames), _CLIP_REST
        model = Detector(network, limit, *pacing)
        model.hop = model.stream_cutting()[1] if is_streaming else None
    model.naming = network.naming
    if isinstance(ear, MelFrames):
        model.rate_hz, model.reading = ear.rate_hz, {"medium": "sound"}
    return model
