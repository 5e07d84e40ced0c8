"""Cuts a stream of readings into windows.

Readings come interleaved, in a block of any type. They pass through `chunk` as floats, wait in `incoming`,
and end in `values`. The last two hold a channel after another, as floats or as 16-bit whole numbers.
`cut` and `listen` take a block from `at` on. Their status is 0 if that completed no window, 1 if it
completed one, and 2 + a place in the block if a window is ready and the rest must wait until it is used.
"""

from chipfit.kernels.common import _FLOATS, _SIGNED_SHORTS, load_floats, not_finite
from chipfit.kernels.language import Floats, Ints, Numbers, SignedShorts, each, int32, view
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

_NEEDS_FLOATS = -4

# A window's state.
_IS_FULL = 0
_DUE = 1  # readings until the next window is ready; 0 while a trigger waits
_WAITING = 2  # readings in `incoming`
_UNTIL_ARMED = 3  # how much longer it must be quiet before a trigger may fire
_IS_STARTED = 4
_RING_PLACE = 5
_IN_SPAN = 6
_SPANS = 7

_RESTING_RATE = 1 / 128
_UNDOING_RATE = 1 / 127
_SPANS_TO_ARM = 8
_SPANS_OF_BACKGROUND = 64
_UNHEARD = 1e30
# The levels of sound, as powers of a span. Three more follow for each channel.
_BACKGROUND = 0
_QUIETEST = 1  # in the current period
_RECENT = 2  # which falls by 6 dB a span at most, so that a dropped buffer is not taken for the background
_FLOOR = 3  # 60 dB below the last sound, and fading: after true silence, faint noise is not a sound
_CHANNELS = 4


def cut(
    x: Numbers, size: int, typecode: int, at: int, state: Ints, chunk: Floats, chunk_readings: int,
    values: Numbers, incoming: Numbers, room: int, holds_shorts: int, channels: int, length: int,
    resting: Floats, trigger: float, hop: int,
) -> int | None:  # fmt: skip
    """A window every `hop` readings or, if that is 0, from each first reading that is `trigger` from rest."""
    status = _refusal(x, size, typecode, at, channels, holds_shorts)
    if status:
        return status
    while at < size:
        due = state[_DUE]
        count = min((size - at) // channels, chunk_readings)
        if due > length:
            count = min(count, due - length)
        elif due:
            count = min(count, min(due, room - state[_WAITING]))
        if status and count == due:
            return 2 + at
        load_floats(chunk, x, typecode, at, count * channels)
        if hop == 0:
            if channels == 1:
                count = _watch(chunk, count, state, resting, 1, length, trigger)
            else:
                count = _watch(chunk, count, state, resting, channels, length, trigger)
        at += count * channels
        if due:
            if due <= length:
                _store(incoming, holds_shorts, state[_WAITING], room, chunk, count, channels)
                waiting = state[_WAITING] + count
                if waiting == room or count == due:
                    _move(
                        values, 0, values, waiting, length, length - waiting, holds_shorts, channels, length
                    )
                    _move(
                        values, length - waiting, incoming, 0, room, waiting, holds_shorts, channels, length
                    )
                    waiting = 0
                state[_WAITING] = waiting
            state[_DUE] = due - count
            if due == count:
                state[_DUE] = hop
                state[_IS_FULL] = status = 1
    return status


def _watch(
    chunk: Floats, count: int, state: Ints, resting: Floats, channels: int, length: int, trigger: float
) -> int:
    """Follows the readings up to one that starts a window, and gives their number."""
    if state[_IS_STARTED] == 0:
        state[_IS_STARTED] = 1
        for channel in range(channels):
            resting[channel] = chunk[channel]
    due = state[_DUE]
    rate = 0.0 if due else _RESTING_RATE
    # A swing passes through rest, so it takes a run of quiet readings to end a burst.
    pause = max(length >> 3, 2)
    armed_at = int32(state[_UNTIL_ARMED] * channels)
    # The first channel's rest stays in a register.
    first = resting[0]
    at = 0
    end = int32(count * channels)
    while at < end:
        distance = chunk[at] - first
        movement = abs(distance)
        first += distance * rate
        at += 1
        for channel in range(1, channels):
            distance = chunk[at] - resting[channel]
            movement += abs(distance)
            resting[channel] += distance * rate
            at += 1
        if movement >= trigger:
            if due == 0 and at > armed_at:
                state[_DUE] = length
                at = end = at - channels
                # This reading belongs to the window, and not to rest.
                first -= (chunk[at] - first) * _UNDOING_RATE
                for channel in range(1, channels):
                    resting[channel] -= (chunk[at + channel] - resting[channel]) * _UNDOING_RATE
            armed_at = at + int32(pause * channels)
    resting[0] = first
    state[_UNTIL_ARMED] = max(armed_at - end, 0) // channels
    return end // channels


def listen(
    x: Numbers, size: int, typecode: int, at: int, state: Ints, chunk: Floats, chunk_readings: int,
    values: Numbers, incoming: Numbers, room: int, holds_shorts: int, channels: int, length: int,
    levels: Floats, ratio: float, span: int,
) -> int | None:  # fmt: skip
    """A window for each sound: a `span` of readings with `ratio` times the power of the background.

    Between windows `incoming` is a ring of the latest readings, with which the next one begins.
    """
    status = _refusal(x, size, typecode, at, channels, holds_shorts)
    if status:
        return status
    while at < size:
        due = state[_DUE]
        place = state[_RING_PLACE]
        count = min(min((size - at) // channels, chunk_readings), span - state[_IN_SPAN])
        count = min(count, due if due else room - place)
        load_floats(chunk, x, typecode, at, count * channels)
        at += count * channels
        is_onset = _hear(chunk, count, state, levels, channels, ratio, span)
        if due:
            _store(values, holds_shorts, length - due, length, chunk, count, channels)
            state[_DUE] = due - count
            if due == count:
                state[_IS_FULL] = 1
                return 2 + at
        else:
            _store(incoming, holds_shorts, place, room, chunk, count, channels)
            newer = place + count
            older = max(state[_WAITING] - newer, 0)
            state[_RING_PLACE] = newer % room
            state[_WAITING] = older + newer
            if is_onset:
                _move(values, 0, incoming, newer, room, older, holds_shorts, channels, length)
                _move(values, older, incoming, 0, room, newer, holds_shorts, channels, length)
                state[_DUE] = length - older - newer
                state[_IS_FULL] = state[_WAITING] = state[_RING_PLACE] = 0


def _hear(
    chunk: Floats, count: int, state: Ints, levels: Floats, channels: int, ratio: float, span: int
) -> int:
    """Adds readings to the current span. 1 if they complete a loud one that follows enough quiet."""
    if state[_IS_STARTED] == 0:
        state[_IS_STARTED] = 1
        levels[_BACKGROUND] = levels[_QUIETEST] = _UNHEARD
        levels[_RECENT] = levels[_FLOOR] = 0.0
        for channel in range(channels):
            levels[_CHANNELS + 3 * channel] = chunk[channel]
            levels[_CHANNELS + 3 * channel + 1] = levels[_CHANNELS + 3 * channel + 2] = 0.0
    filled = state[_IN_SPAN] + count
    power = 0.0
    own = _CHANNELS
    for channel in range(channels):
        # Relative to the last span's mean, since microphones have large offsets.
        offset = levels[own]
        total = levels[own + 1]
        squares = levels[own + 2]
        at = channel
        for _ in range(count):
            value = chunk[at] - offset
            total += value
            squares += value * value
            at += channels
        if filled == span:
            mean = total / float(span)
            power += max(squares - total * mean, 0.0)
            levels[own] = offset + mean
            total = squares = 0.0
        levels[own + 1] = total
        levels[own + 2] = squares
        own += 3
    state[_IN_SPAN] = filled % span
    return _judge(power, state, levels, ratio) if filled == span else 0


def _judge(power: float, state: Ints, levels: Floats, ratio: float) -> int:
    """The background falls at once, and rises to the quietest of a period when that has passed."""
    is_onset = 0
    if power > ratio * max(levels[_BACKGROUND], levels[_FLOOR]):
        if state[_UNTIL_ARMED] == 0 and state[_DUE] == 0:
            is_onset = 1
            # A period that ends with the window: if it was only the room getting louder, that is soon known.
            state[_SPANS] = _SPANS_TO_ARM
            levels[_QUIETEST] = _UNHEARD
        state[_UNTIL_ARMED] = _SPANS_TO_ARM
    else:
        state[_UNTIL_ARMED] = max(state[_UNTIL_ARMED] - 1, 0)
    levels[_FLOOR] = max(1e-6 * power, 0.99 * levels[_FLOOR])
    recent = levels[_RECENT] = max(power, 0.25 * levels[_RECENT])
    levels[_QUIETEST] = min(levels[_QUIETEST], recent)
    levels[_BACKGROUND] = min(levels[_BACKGROUND], recent)
    state[_SPANS] = (state[_SPANS] + 1) % _SPANS_OF_BACKGROUND
    if state[_SPANS] == 0:
        levels[_BACKGROUND] = levels[_QUIETEST]
        levels[_QUIETEST] = _UNHEARD
    return is_onset


def _refusal(x: Numbers, size: int, typecode: int, at: int, channels: int, holds_shorts: int) -> int:
    """The status with which a block is refused before any of it is taken, or 0."""
    status = _NEEDS_FLOATS if holds_shorts and typecode != _SIGNED_SHORTS else 0
    if typecode == _FLOATS and at == 0:
        status = NOT_FINITE if not_finite(view(x, Floats), size) != 0.0 else status
    return WRONG_ARGUMENT if size % channels else status


def _store(
    y: Numbers, holds_shorts: int, first: int, y_length: int, chunk: Floats, count: int, channels: int
) -> None:
    """Puts interleaved readings in each channel of y, from its place `first` on."""
    for channel in range(channels):
        to = first + channel * y_length
        at = channel
        if holds_shorts:
            shorts = view(y, SignedShorts)
            for _ in each(count):
                shorts[to] = int(chunk[at])
                to += 1
                at += channels
        else:
            floats = view(y, Floats)
            for _ in each(count):
                floats[to] = chunk[at]
                to += 1
                at += channels


def _move(
    values: Numbers, to: int, source: Numbers, at: int, source_length: int, count: int,
    holds_shorts: int, channels: int, length: int,
) -> None:  # fmt: skip
    """Copies `count` readings in each channel. Within one array they may move only towards its start."""
    for _ in range(channels):
        if holds_shorts:
            _copy_forwards(view(values, SignedShorts), to, view(source, SignedShorts), at, count)
        else:
            _copy_forwards(view(values, Floats), to, view(source, Floats), at, count)
        to += length
        at += source_length


def _copy_forwards(y: Numbers, to: int, x: Numbers, at: int, count: int) -> None:
    for _ in range(count):
        y[to] = x[at]
        to += 1
        at += 1
