"""Draws what a board sends. No text of the user's goes into any of it."""

import io
import wave
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Values = NDArray[np.float32]
COLOURS = ("#2563eb", "#ea580c", "#059669", "#9333ea", "#db2777", "#0891b2", "#ca8a04", "#64748b")
LIVE_POINTS = 400
_WIDTH, _HEIGHT = 1000, 300
_ENVELOPE_POINTS = 160


class Picture(NamedTuple):
    kind: str
    """row, signal, sound, image, or features if no more is known."""
    values: Values

    @classmethod
    def decode(cls, data: bytes, kind: str, shape: tuple, span: tuple[float, float] | None) -> "Picture":
        if span is None:
            return cls(kind, np.frombuffer(data, "<f4").reshape(shape))
        steps = np.frombuffer(data, np.uint8).astype(np.float32).reshape(shape)
        return cls(kind, span[0] + steps * np.float32((span[1] - span[0]) / 255))

    def draw(self, others: Sequence["Picture"], is_sound: bool) -> tuple[bytes, str]:
        """A file and its media type. It has the scale of the `others`, so that a weak take looks weak."""
        values = self.values
        alike = np.array([x.values for x in (self, *others) if x.values.shape == values.shape])
        if self.kind == "image":
            return _png(values), "image/png"
        if self.kind == "sound":
            parts = np.array_split(values[0] - values.mean(), min(_ENVELOPE_POINTS, values.size))
            peaks = np.array([abs(part).max() for part in parts])
            usual = np.median(np.ptp(alike, axis=(1, 2))) / 2
            shapes = _band(-peaks, peaks, -max(usual, peaks.max()), max(usual, peaks.max()))
        elif self.kind == "features" and is_sound:
            loudness = np.sqrt(abs(values))
            shapes = _band(-loudness, loudness, -loudness.max(), loudness.max(), COLOURS[-1])
        elif self.kind == "signal":
            low, high = np.median(alike.min(axis=(1, 2))), np.median(alike.max(axis=(1, 2)))
            shapes = _lines(values, min(low, values.min()), max(high, values.max()))
        else:
            low, high = alike.min(axis=0), alike.max(axis=0)
            shapes = _bars(np.where(high > low, (values - low) / np.maximum(high - low, 1e-30), 0.5))
        return _svg(shapes).encode(), "image/svg+xml"

    def wav(self, seconds: float) -> bytes:
        sound = self.values[0] - self.values.mean()
        with wave.open(file := io.BytesIO(), "wb") as writer:
            writer.setparams((1, 2, round(len(sound) / seconds), 0, "NONE", ""))
            writer.writeframes((sound * (26_000 / (abs(sound).max() or 1))).astype("<i2").tobytes())
        return file.getvalue()


def span_of(values: Values) -> str:
    low, high = (float(f"{value:.3g}") for value in (values.min(), values.max()))
    return f"From {low:,g} to {high:,g}."


def live_signal(points: Values, is_sound: bool) -> str:
    """A row of `points` is the trigger's level, whether a take is under way, and the values."""
    values = points[:, 2:].T
    if is_sound:
        middle, reach = values.mean(), max(np.ptp(values) / 2, 500)
        shapes = _band(values[0], values[1], middle - reach, middle + reach, count=LIVE_POINTS)
    else:
        shapes = _lines(values, values.min(), values.max(), LIVE_POINTS)
    return _svg(_takes(points[:, 1]) + shapes)


def live_level(points: Values, trigger: float) -> str:
    """The dashed line is the trigger."""
    top = 3 * trigger
    level = _band(np.zeros(len(points)), points[:, 0].clip(0, top), 0, top, "#94a3b8", LIVE_POINTS)
    line = _line(_path(np.array([trigger, trigger]), 0, top), "#dc2626", 'stroke-dasharray="6 4"')
    return _svg(_takes(points[:, 1]) + level + line)


def curve(losses: Sequence[float]) -> str:
    values = np.array(losses)
    return _svg(_band(0 * values, values, 0, values.max(), "#dbeafe") + _lines(values[None], 0, values.max()))


def _takes(is_taking: Values) -> str:
    edges = np.flatnonzero(np.diff(is_taking, prepend=0, append=0)) + LIVE_POINTS - len(is_taking)
    return "".join(
        f'<rect x="{start:.0f}" width="{end - start:.0f}" height="{_HEIGHT}" fill="#fef3c7"/>'
        for start, end in edges.reshape(-1, 2) * _WIDTH / LIVE_POINTS
    )


def _path(values: NDArray, low: float, high: float, count: int = 0) -> list[str]:
    """If there are fewer than `count` values, they end at the right edge."""
    xs = np.linspace(0, _WIDTH, count or len(values))[-len(values) :]
    shares = (values - low) / (high - low) if high > low else np.full(len(values), 0.5)
    return [f"{x:.0f},{y:.0f}" for x, y in zip(xs, _HEIGHT * (0.96 - 0.92 * shares), strict=True)]


def _line(path: list[str], colour: str, more: str = "") -> str:
    style = f'fill="none" stroke="{colour}" stroke-width="1.5" vector-effect="non-scaling-stroke" {more}'
    return f'<polyline points="{" ".join(path)}" stroke-linejoin="round" {style}/>'


def _lines(channels: NDArray, low: float, high: float, count: int = 0) -> str:
    paths = (_path(channel, low, high, count) for channel in channels)
    return "".join(_line(path, COLOURS[at % len(COLOURS)]) for at, path in enumerate(paths))


def _band(
    lower: NDArray, upper: NDArray, low: float, high: float, colour: str = COLOURS[0], count: int = 0
) -> str:
    outline = " ".join(_path(upper, low, high, count) + _path(lower, low, high, count)[::-1])
    return (
        f'<polygon points="{outline}" fill="{colour}" stroke="{colour}" vector-effect="non-scaling-stroke"/>'
    )


def _bars(shares: NDArray) -> str:
    step = _WIDTH / len(shares)
    return "".join(
        f'<rect x="{(at + 0.15) * step:.1f}" y="{_HEIGHT * (0.9 - 0.8 * share):.0f}" height="{_HEIGHT}" '
        f'width="{0.7 * step:.1f}" fill="{COLOURS[at if len(shares) <= len(COLOURS) else 0]}"/>'
        for at, share in enumerate(shares)
    )


def _svg(shapes: str) -> str:
    frame = f'viewBox="0 0 {_WIDTH} {_HEIGHT}" preserveAspectRatio="none" width="100%" height="100%"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>{shapes}</svg>'


def _png(values: Values) -> bytes:
    """The channels are the shorter of the first and the last axis."""
    pixels = values if values.shape[2] < values.shape[0] else values.transpose(1, 2, 0)
    pixels = pixels if pixels.shape[2] == 3 else pixels[:, :, 0]
    if pixels.min() < 0 or not 1 < pixels.max() < 256:
        pixels = (pixels - pixels.min()) * (255 / (np.ptp(pixels) or 1))
    Image.fromarray(pixels.round().astype(np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()
