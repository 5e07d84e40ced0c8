"""`chipfit studio`."""

import signal
import tempfile
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli.data_options import reads_data
from chipfit_host.cli.options import on_board
from chipfit_host.cli.output import note, say
from chipfit_host.cli.teach import LessonOptions, opens_lesson
from chipfit_host.device.board import BoardOptions, serve_virtual_board
from chipfit_host.errors import ChipfitError
from chipfit_host.training.recipes import AUTO, FOR_IMAGES

if TYPE_CHECKING:
    from chipfit_host.readers.sources import DataOptions
    from chipfit_host.studio.recordings import Recordings


@on_board
@reads_data
@opens_lesson
def studio(
    board: BoardOptions,
    options: "DataOptions",
    lesson: LessonOptions,
    data: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, metavar="[DATA]...", help="Recordings to replay in place of a sensor."),
    ] = None,
    http_port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The page's port. By default any that is free.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Teach a model in a local web page. With no board, sensor or data, it opens an example."""
    if not find_spec("nicegui"):
        raise ChipfitError("This needs the nicegui package. Install it with: pip install 'chipfit[studio]'")
    from chipfit_host.device.profiles import load_profile
    from chipfit_host.studio import server
    from chipfit_host.studio.session import Session
    from chipfit_host.targets import S3

    if data and lesson.script:
        raise ChipfitError("DATA takes the place of a sensor, so it does not go with --setup.")
    lesson.begin(board)
    recordings = None
    if data:
        recordings = _read(data, options, lesson, ", ".join(path.name or str(path) for path in data[:3]))
    elif not (board.port or lesson.script or lesson.model_file):
        recordings = _example(options, lesson)
        # A network has a curve to show.
        lesson = lesson._replace(kind="mlp" if lesson.kind is None else lesson.kind)
    if recordings and not lesson.model_file:
        lesson = _shaped_for(recordings, lesson)
    architecture = S3.name if board.profile is None else load_profile(board.profile).architecture
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with (
        server.listen(http_port) as listener,
        nullcontext(board.port) if board.port else serve_virtual_board(board) as port,
        ThreadPoolExecutor() as threads,
    ):
        session = Session(port, not board.port, lesson.open, recordings)
        session.connect()
        serving = threads.submit(session.serve, lambda link: lesson.end(link, board), bool(lesson.out))
        try:
            with suppress(KeyboardInterrupt):
                say(f"The studio is at {(address := server.address_of(listener))}  Ctrl-C ends it.")
                if browser:
                    threads.submit(webbrowser.open, address)
                server.serve(session, listener, architecture, serving)
        finally:
            session.close()
        serving.result()


def _read(paths: list[Path], options: "DataOptions", lesson: LessonOptions, title: str) -> "Recordings":
    from chipfit_host.readers import sources
    from chipfit_host.studio.recordings import Recordings

    samples = sources.read_samples(paths, options, shaped_for=lesson.inputs)
    note(sources.account_of(samples))
    return Recordings(samples, title)


def _example(options: "DataOptions", lesson: LessonOptions) -> "Recordings":
    from chipfit_host.studio.recordings import write_example

    with tempfile.TemporaryDirectory() as folder:
        write_example(gestures := Path(folder, "gestures"))
        return _read([gestures], options, lesson, "generated gestures")


def _shaped_for(recordings: "Recordings", lesson: LessonOptions) -> LessonOptions:
    """A window tells the console the shape of a signal, and a blank model that of an image."""
    from chipfit import class_of
    from chipfit_host.exchange.internals import file_of

    kind = FOR_IMAGES if lesson.kind is None else lesson.kind
    if (shape := recordings.image_shape) and isinstance(kind, str) and kind != AUTO:
        blank = class_of(kind).blank(shape, 2, None)
        blank.reading = {"medium": "images", "image_shape": list(shape)}
        return lesson._replace(kind=None, model_file=file_of(blank))
    return lesson._replace(script=recordings.setup())
