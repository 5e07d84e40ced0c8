"""The lesson on a board: what the page can ask of its console, and what that last showed."""

import ast
import base64
import secrets
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from chipfit.console import viewer
from chipfit_host.device import jobs, onboard
from chipfit_host.device.link.link import Link
from chipfit_host.errors import BoardError, ChipfitError, LinkError
from chipfit_host.plural import counted
from chipfit_host.studio.connection import Connection, Stopped
from chipfit_host.studio.pictures import LIVE_POINTS, Picture, Values
from chipfit_host.studio.recordings import Clip, Recordings

_RECORDING = "/chipfit-studio.tmp"
_BATCH_BYTES = 1 << 16
# Rows are drawn to the scale of the others, so they are drawn again as more become known.
_RESCALED_AT = (2, 4, 8, 16, 32)


@dataclass(frozen=True)
class State:
    """The lesson, as the board's Viewer gives it."""

    title: str = ""
    shape: tuple[int, ...] | None = None
    columns: list[str] | None = None
    rate_hz: float | None = None
    is_sound: bool = False
    has_sensor: bool = False
    trigger: float | None = None
    trigger_db: float | None = None
    classes: list[str] = field(default_factory=list)
    """The trained model's."""
    is_behind: bool = False


class Verdict(NamedTuple):
    """What the model made of a take, and the label that it then had."""

    number: int
    label: str
    answer: str
    probability: float


class Answer(NamedTuple):
    name: str | None
    shares: dict[str, float]
    truth: str | None
    """If it is of a recording."""


class RecordingEnded(ChipfitError):
    """Before the board had the sample that it waited for."""


class Session(Connection):
    """Its public methods, other than `unmended`, are jobs to `ask` for."""

    def __init__(
        self, port: str, is_virtual: bool, open_lesson: Callable[[Link], None], recordings: Recordings | None
    ) -> None:
        super().__init__(port, is_virtual)
        self.recordings, self._open_lesson = recordings, open_lesson
        self.sensor_trouble: str | None = None
        self.warning: str | None = None
        self.doing: str | None = None
        self.state = State()
        self.labels: list[str] = []
        """Of take 1 and so on. That of a forgotten one is empty."""
        self.verdicts: list[Verdict] = []
        self.losses: list[float] = []
        self.points: deque[Values] = deque(maxlen=LIVE_POINTS)
        self.frame: Picture | None = None
        self.answer: Answer | None = None
        self.playing: str | None = None
        self.pictures: dict[int, Picture] = {}
        self.edition = secrets.token_hex(4)
        """Changes whenever a take's number may have come to mean another take."""
        # Sounds and images of which the board keeps only features, by the checksum of those.
        self._witnessed: dict[int, Picture] = {}
        self._bytes = bytearray()

    def open(self) -> str:
        link = self.link
        self._open_lesson(link)
        if self.recordings:
            link.exec(onboard.source("recording"))
        link.exec("console = Console(lesson, read); read and console.window()")
        try:
            link.exec("from chipfit.console.viewer import Viewer")
        except BoardError as error:
            if error.kind != "ImportError":
                raise
            raise ChipfitError(
                "The board's chipfit is too old for the studio: run `chipfit deploy`."
            ) from None
        link.exec(f"viewer = Viewer(console, {self.recordings and self.recordings.image_shape}); del console")
        self.warning = None
        self._keep_pictures(0)
        self._catch_up()
        return f"The board has {counted(sum(map(bool, self.labels)), 'take')}."

    def tidy(self) -> None:
        self.link.exec(f"if {_RECORDING[1:]!r} in os.listdir('/'): os.remove({_RECORDING!r})")

    def unmended(self) -> list[Verdict]:
        """Those of the takes that still have the same label."""
        labels = self.labels
        return [x for x in self.verdicts if labels[x.number - 1 : x.number] == [x.label]]

    def command(self, line: str) -> str:
        """Types a line at the console, and gives the last line of its answer."""
        self._change(line, lambda: self._type(line))
        if line.strip().lower().startswith("load"):
            self._keep_pictures(0)
        return self.log[-1]

    def record(self, label: str, count: int) -> None:
        line = f"learn {quoted(label)}"

        def replay(recordings: Recordings) -> None:
            for _ in range(count):
                # A recording may be too gentle for the trigger.
                while not self._play(recordings.next_of(label), lambda: self._type(line)):
                    pass

        if recordings := self.recordings:
            self._change(f"Recording {label}", lambda: replay(recordings))
        else:
            self._change(f"Recording {label}", lambda: self._type(f"{line} x{count}"))

    def learn_the_rest(self) -> None:
        def learn(recordings: Recordings) -> None:
            for samples in recordings.rest(_BATCH_BYTES):
                self.link.put(_RECORDING, samples.values.tobytes())
                before, size = len(self.labels), samples.model_inputs.size
                try:
                    self._run(f"viewer.keep_file({_RECORDING!r}, {size}, {samples.labels!r})")
                finally:
                    for _ in self.labels[before:]:
                        recordings.use_next()

        if recordings := self.recordings:
            self._change("Learning the recordings", lambda: learn(recordings))

    def train(self) -> None:
        """It saves too, so that a reset keeps the model."""
        self.losses = []
        self._change("Training", lambda: (self._type("train"), self._type("save")))

    def model_file(self) -> bytes:
        self.command("save")
        return self.link.get(self.link.eval("lesson.store.path"))

    def picture(self, number: int) -> Picture:
        if not 0 < number <= len(self.labels):
            raise ChipfitError(f"There is no take {number}.")
        if number not in self.pictures:
            checksum, form = self._run(f"viewer.take({number})")
            kept = Picture.decode(self._take_bytes(), *form)
            self.pictures[number] = self._witnessed.get(checksum, kept)
            if kept.kind == "row" and len(self.pictures) in _RESCALED_AT:
                self._keep_pictures(len(self.labels))
        return self.pictures[number]

    def _change(self, doing: str, action: Callable[[], object]) -> None:
        self.doing = doing
        try:
            try:
                action()
            except LinkError:
                raise
            except Stopped:
                self.log.append("Stopped.")
            except ChipfitError as error:
                self.log.append(f"Error: {error}")
                self._catch_up()
                raise
            self._catch_up()
        finally:
            self.doing = None

    def _type(self, line: str) -> None:
        self.log.append("teach> " + line)
        self._run(f"viewer.obey({line!r})")

    def _catch_up(self) -> None:
        facts = self._run("viewer.state()")
        names, state = facts.pop("labels"), State(**facts)
        labels = [names[index] for index in np.frombuffer(self._take_bytes(), "<u2")]
        if len(labels) < len(self.labels):
            self._keep_pictures(len(labels))
            if self.recordings and not labels:
                self.recordings.rewind()
        if not state.classes:
            self.verdicts, self.answer = [], None
        elif not state.is_behind:
            self.verdicts = self._judge(labels, state.classes) if any(labels) else []
        self.state, self.labels = state, labels

    def _judge(self, labels: list[str], classes: list[str]) -> list[Verdict]:
        try:
            self._run("viewer.answers()")
        except jobs.TooLittleMemory as error:
            self.log.append(f"There is no table of its answers. {error}")
            return []
        takes = [(number, label) for number, label in enumerate(labels, 1) if label]
        found = np.frombuffer(self._take_bytes(), "<u2").reshape(-1, 2).tolist()
        return [
            Verdict(*take, classes[best], thousandths / 1000)
            for take, (best, thousandths) in zip(takes, found, strict=True)
        ]

    def _keep_pictures(self, count: int) -> None:
        """Of the first so many takes only."""
        self.pictures = {number: picture for number, picture in self.pictures.items() if number <= count}
        self.edition = secrets.token_hex(4)

    def idle(self) -> None:
        try:
            if self.recordings:
                self._play(self.recordings.next_idle(), lambda: self._run("viewer.look()"))
            else:
                self._run("viewer.look()")
        except Stopped:
            pass
        except LinkError:
            raise
        except ChipfitError as error:
            self.sensor_trouble = str(error)
            self.pause()

    def _play(self, clip: Clip, listen: Callable[[], object]) -> bool:
        """False if the recording ended first."""
        self.link.put(_RECORDING, clip.data)
        self.link.exec(f"play{(_RECORDING, *clip[2:])}")
        self.playing = clip.label
        with suppress(RecordingEnded):
            listen()
            return True
        return False

    def _run(self, expression: str) -> Any:
        self._bytes.clear()
        try:
            return self.eval(expression, self._hear)
        except BoardError as error:
            if error.kind == "EOFError" and self.recordings:
                raise RecordingEnded("The recording ended first. Use the Record buttons.") from None
            if error.kind in ("ValueError", "TypeError"):
                raise ChipfitError(f"{error.message[:1].upper()}{error.message[1:]}.") from None
            with jobs.explained("do that", "Use a smaller model, or a board with PSRAM."):
                raise

    def _take_bytes(self) -> bytes:
        data, self._bytes = bytes(self._bytes), bytearray()
        return data

    def _hear(self, line: str) -> None:
        text, mark, message = line.partition(viewer.MARK)
        if mark:
            # A line may be cut short by Ctrl-C or a reset, or be lost on USB.
            with suppress(ValueError, SyntaxError):
                self._note(message[:1], message[1:])
        elif text.startswith("Warning"):
            self.warning = text
        elif text.strip() and not self.is_idle:
            self.log.append(text)

    def _note(self, letter: str, body: str) -> None:
        match letter:
            case viewer.STARTED:
                self.allow_interrupt()
            case viewer.BYTES:
                self._bytes += base64.b64decode(body)
            case viewer.POINT:
                point = np.frombuffer(base64.b64decode(body), "<f4")
                if len(point) > 2 and np.isfinite(point).all():
                    self.points.append(point)
                    self.sensor_trouble = None
            case viewer.PICTURE:
                self.frame = Picture.decode(self._take_bytes(), *ast.literal_eval(body))
                self.sensor_trouble = None
            case viewer.TAKE:
                label, witnessed = ast.literal_eval(body)
                if witnessed:
                    self._witnessed[witnessed[0]] = Picture.decode(self._take_bytes(), *witnessed[1])
                self.labels = [*self.labels, label]
            case viewer.ANSWER:
                name, shares = ast.literal_eval(body)
                shares = [1 - shares[0], *shares] if len(shares) == 1 else shares
                self.answer = Answer(name, dict(zip(self.state.classes, shares, strict=False)), self.playing)
            case viewer.LOSS:
                epoch, loss = ast.literal_eval(body)
                self.losses = [*self.losses[: epoch - 1], loss]


def quoted(label: str) -> str:
    """As the console takes it."""
    if '"' not in label:
        return f'"{label}"'
    if label.startswith('"') or " " in label or "," in label:
        raise ChipfitError("A label with a double quote cannot begin with it, or have a space or a comma.")
    return label
