"""`chipfit record`."""

import itertools
import re
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli.options import Json, RealPort
from chipfit_host.cli.output import note, report
from chipfit_host.errors import ChipfitError, LinkError
from chipfit_host.plural import counted

if TYPE_CHECKING:
    from chipfit_host.device.record import Listener, Recorder
    from chipfit_host.device.record_sound import SoundRecorder

# A byte on a serial line, with its start and stop bits.
_BITS_A_BYTE = 10


def record(
    label: Annotated[str, typer.Option(metavar="NAME", help="The class that the readings belong to.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", file_okay=False, help="Where NAME.csv grows, or for sound the folder NAME."
        ),
    ] = Path("recordings"),
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="Stop after this many recordings, each ended by a blank line.")
    ] = None,
    port: RealPort = "auto",
    baud: Annotated[int, typer.Option(min=1, help="The speed at which the board prints.")] = 115200,
    as_json: Json = False,
) -> None:
    """Capture what a board prints: readings, a line each with commas or tabs between the values, or sound."""
    from chipfit_host.device.link.ports import resolve_port
    from chipfit_host.device.link.transport import Transport
    from chipfit_host.device.record import Listener, Recorder
    from chipfit_host.device.record_sound import SoundRecorder

    if not re.fullmatch(r"\w[\w .+-]*", label):
        raise ChipfitError(f"The label names a file, so {label!r} will not do. Use letters, digits, - and _.")
    readings, sound = Recorder(out / f"{label}.csv"), SoundRecorder(out / label)
    with closing(Transport(resolve_port(port), baud)) as transport:
        listener = Listener(transport)
        note(f"Recording {label!r} from {transport.device_name}. Ctrl-C stops.")
        try:
            with suppress(KeyboardInterrupt):
                _capture(listener, readings, sound, seconds, count)
        except LinkError as error:
            with suppress(ChipfitError):
                sound.stop()
            kept = sound if sound.readings else readings
            so_far = f" {kept.path} has the {counted(kept.readings, 'reading')} so far."
            raise LinkError(f"{error}{so_far if kept.readings else ''}") from None
    sound.stop()
    if sound.rate_hz:
        _report_sound(sound, as_json)
    else:
        _report_readings(readings, 0.9 < listener.bytes_a_second() * _BITS_A_BYTE / baud < 1.05, as_json)


def _capture(
    listener: "Listener",
    readings: "Recorder",
    sound: "SoundRecorder",
    seconds: float | None,
    count: int | None,
) -> None:
    from chipfit_host.device.record import parse_reading
    from chipfit_host.device.record_sound import is_sound

    lines = listener.lines(seconds)
    if count and (parse_reading(listener.last_stale) or is_sound(listener.last_stale)):
        note("A recording had begun already. Waiting for the blank line that ends it.")
        lines = itertools.dropwhile(bool, lines)
    for line in lines:
        recorder = sound if sound.rate_hz or is_sound(line) else readings
        was_recording, earlier = recorder.in_recording, sound.broken_clips
        recorder.add(line)
        if sound.broken_clips > earlier:
            note("Part of that clip was lost on the way, so it was not saved.")
        elif was_recording and not recorder.in_recording:
            note(f"Got recording {recorder.recordings}.")
            if recorder.recordings == count:
                return


def _report_sound(sound: "SoundRecorder", as_json: bool) -> None:
    if not sound.recordings:
        raise ChipfitError(
            "No clip arrived whole: lines were lost. Check the cable, and close busy programs."
        )
    text = (
        f"Added {counted(sound.recordings, 'clip')} to {sound.path}: "
        f"{sound.readings / sound.rate_hz:.1f} s at {sound.rate_hz} Hz."
        + (f" Left out {counted(sound.broken_clips, 'clip')} with gaps." if sound.broken_clips else "")
    )
    facts = ("readings", "recordings", "rate_hz", "broken_clips")
    report(as_json, text, path=str(sound.path), channels=1, **{fact: getattr(sound, fact) for fact in facts})


def _report_readings(recorder: "Recorder", was_link_full: bool, as_json: bool) -> None:
    if not recorder.readings:
        heard = f"its last line was {recorder.last_skipped!r}" if recorder.last_skipped else "it was silent"
        raise ChipfitError(f"The board gave no readings: {heard}. It must print lines such as 0.12,-9.81,0.4")
    text = (
        f"Added {counted(recorder.recordings, 'recording')} to {recorder.path}: "
        f"{counted(recorder.readings, 'reading')} of {counted(recorder.channels or 0, 'channel')}"
        + (f" at about {recorder.rate_hz:.0f} Hz." if recorder.rate_hz else ".")
        + (f" Skipped {counted(recorder.skipped_lines, 'other line')}." if recorder.skipped_lines else "")
        + (" The baud rate limited that: for more, use the chip's own USB port." if was_link_full else "")
    )
    facts = ("readings", "recordings", "channels", "rate_hz", "skipped_lines")
    report(as_json, text, path=str(recorder.path), **{fact: getattr(recorder, fact) for fact in facts})
