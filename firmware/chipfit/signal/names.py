"""What each front end's features measure, in words such as "az 100-125 Hz"."""

from chipfit import TYPE_CHECKING, module

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.rocket import MiniRocket
    from chipfit.signal.spectrum import Features, Spectrum

_STATISTICS = ("mean", "deviation", "minimum", "maximum")


def name_of(
    front_end: "FrontEnd", feature: int, channels: list[str] | None, rate_hz: float | None
) -> str | int:
    kind, count = front_end.kind, front_end.shape[0]
    if not channels or len(channels) != count:
        channels = [f"channel {channel}" for channel in range(count)] if count > 1 else [""]
    if kind == "mfcc":
        slot, coefficient = divmod(feature, module("signal.mfcc").COEFFICIENTS)
        return f"cepstral coefficient {coefficient} in part {slot + 1} of the sound"
    if kind == "rocket":
        return _pattern(front_end, feature, channels, rate_hz)  # type: ignore
    if kind not in _WITHIN_A_CHANNEL:
        return feature
    channel, place = divmod(feature, front_end.n_features // count)
    return f"{channels[channel]} {_WITHIN_A_CHANNEL[kind](front_end, place, rate_hz)}".strip()


def _summary(front_end: "Features", place: int, rate_hz: float | None) -> str:
    octave = place - len(_STATISTICS)
    if octave < 0:
        return _STATISTICS[place]
    return _band(1 << octave, min(2 << octave, front_end.half + 1), front_end.half, rate_hz)


def _spectrum(front_end: "Spectrum", place: int, rate_hz: float | None) -> str:
    first, count = front_end.equal_bands()[2 * place : 2 * place + 2]
    return _band(first, first + count, front_end.half, rate_hz)


def _raw(front_end: "FrontEnd", place: int, rate_hz: float | None) -> str:
    age = front_end.shape[1] - 1 - place
    return f"{_duration(age, rate_hz)} ago" if age else "now"


def _pattern(front_end: "MiniRocket", feature: int, channels: list[str], rate_hz: float | None) -> str:
    group = feature // module("signal.rocket").IN_A_GROUP
    mixed = " + ".join(
        [name for at, name in enumerate(channels) if front_end.mixes[group * len(channels) + at]]
    )
    return f"{mixed} pattern {feature} over {_duration(8 * front_end.dilations[group], rate_hz)}".strip()


def _band(first: int, end: int, half: int, rate_hz: float | None) -> str:
    """Of the bins from `first` to before `end`, each of which reaches halfway to its neighbours."""
    width = (rate_hz or 1) / (2 * half)
    low, high = (first - 0.5) * width, min(end - 0.5, half) * width
    return f"{_number(low)}-{_number(high)} {'Hz' if rate_hz else 'cycles a reading'}"


def _duration(readings: int, rate_hz: float | None) -> str:
    return f"{_number(readings / rate_hz)} s" if rate_hz else f"{readings} reading{'s' * (readings > 1)}"


def _number(value: float) -> str:
    """To four digits, and never as a power of ten, whose minus would read as a range."""
    decimals = 0
    while value * 10**decimals < 1000 and decimals < 9:
        decimals += 1
    text = "{:.{}f}".format(value, decimals)
    return text.rstrip("0").rstrip(".") if decimals else text


_WITHIN_A_CHANNEL = {"summary": _summary, "spectrum": _spectrum, "raw": _raw}
