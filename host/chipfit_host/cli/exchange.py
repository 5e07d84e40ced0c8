"""`chipfit export` and `chipfit import`."""

import io
import keyword
import math
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli import overwriting
from chipfit_host.cli.module_names import check_module_name
from chipfit_host.cli.module_options import Learning, ModuleForm, Samples, SpareClasses, Vectors, module_form
from chipfit_host.cli.options import Json
from chipfit_host.cli.output import report, write_output
from chipfit_host.cli.overwriting import Force, check_output
from chipfit_host.cli.sound_options import FrameMs, Rate, SoundKind, StepMs, sound_of
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange import require_onnx
from chipfit_host.plural import counted
from chipfit_host.targets import S3

if TYPE_CHECKING:
    from chipfit.model import Model


def export(
    source: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="MODEL", help="A .cfit.")],
    out: Annotated[Path, typer.Argument(dir_okay=False, metavar="OUT", help="NAME.mpy, or NAME.onnx.")],
    profile: Annotated[
        str | None,
        typer.Option("--board", metavar="PROFILE", help="What a .mpy is for: by default any ESP32-S3."),
    ] = None,
    learning: Learning = False,
    spare_classes: SpareClasses = None,
    samples: Samples = None,
    vectors: Vectors = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a model as one module that needs no chipfit, or as ONNX."""
    form = module_form(learning, spare_classes, samples, vectors)
    if out.suffix.lower() == ".mpy":
        model, text = _export_module(source, out, profile, form, force)
    elif profile is not None:
        raise ChipfitError("--board goes with a module, NAME.mpy. ONNX is the same for every board.")
    elif learning or vectors:
        raise ChipfitError("--learning and --vectors go with a module, NAME.mpy.")
    else:
        model, text = _export_onnx(source, out, force)
    report(as_json, text, **_facts(model, out))


def _export_module(
    source: Path, out: Path, profile: str | None, form: ModuleForm, force: bool
) -> tuple["Model", str]:
    from chipfit_host.build.standalone import module_of
    from chipfit_host.device.profiles import load_profile
    from chipfit_host.readers import datafiles

    name = out.stem
    if out.suffix != ".mpy" or not (name.isidentifier() and name.isascii()) or keyword.iskeyword(name):
        raise ChipfitError(f"A board could not import {out.name}. Choose a name such as my_model.mpy.")
    check_module_name(name)
    architecture = S3.name if profile is None else load_profile(profile).architecture
    check_output(out, overwriting.MODULE, [source], force)
    blueprint = form.blueprint(datafiles.load_model(source))
    write_output(out, content := module_of(blueprint, architecture, form.vectors))
    text = f"Wrote {out}, {len(content):,} bytes. Copy it to the board, and there: import {name}"
    if capacity := blueprint.facts.get("_CAPACITY"):
        text += f"\nIt keeps up to {capacity} samples to train on. --samples changes that."
    model = datafiles.load_model(source)
    if form.learns and getattr(model, "refined", False):
        text += (
            "\nIts train() discards this SEFR's refinement, until you refine again. LDA needs no refining."
        )
    return model, text


def _export_onnx(source: Path, out: Path, force: bool) -> tuple["Model", str]:
    require_onnx()
    check_output(out, overwriting.ONNX, [source], force)
    from chipfit_host.exchange.exporting import read_as_onnx

    model, file = read_as_onnx(source)
    write_output(out, file.SerializeToString())
    shape = ", ".join(map(str, model.input_shape))
    return model, f"Wrote {out}: input (batch, {shape}) to scores (batch, {model.n_outputs})."


def import_(
    source: Annotated[
        Path,
        typer.Argument(
            exists=True,
            dir_okay=False,
            metavar="IN",
            help="A .tflite or .onnx model, a C array, or a microWakeWord .json.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Argument(
            dir_okay=False, metavar="[OUT]", help="The .cfit to write: by default of IN's name, here."
        ),
    ] = None,
    classes: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The classes' names, in the order of the outputs.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The names of the features, or channels, in order.")
    ] = None,
    regression: Annotated[
        bool, typer.Option("--regression", help="The outputs are amounts, not scores of classes.")
    ] = False,
    pixels: Annotated[
        str | None, typer.Option(metavar="BLACK,WHITE", help="What an image network takes, such as -1,1.")
    ] = None,
    sound: SoundKind = None,
    rate: Rate = None,
    frame_ms: FrameMs = None,
    step_ms: StepMs = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make a model from a .tflite or ONNX file, ready to run, or to learn from, on a board."""
    out = out or Path(f"{source.stem}.cfit")
    check_output(out, overwriting.MODEL, [source], force)
    if classes is not None and regression:
        raise ChipfitError("A regression has no classes: give --classes or --regression, not both.")
    span = None if pixels is None else _span(pixels)
    from chipfit_host.exchange.importing import read_model
    from chipfit_host.exchange.internals import file_of

    hearing = sound_of(sound, rate, frame_ms, step_ms)
    model = read_model(source, _names(classes), _names(columns), regression, hearing, takes_images=bool(span))
    if span:
        model.reading = (model.reading or {}) | {"pixels": span}
    write_output(out, file_of(model))
    with redirect_stdout(io.StringIO()) as summary:
        model.summary()
    text = f"{summary.getvalue()}Wrote {out}. {_meaning(model)}\n{model.remark}".rstrip()
    if taken := (model.reading or {}).get("pixels"):
        scaled = "\nImage files, and bytes on a board, are scaled from {:g} for black to {:g} for white."
        text += scaled.format(*taken)
    elif taken is not None:
        text += (
            "\nThe file does not say what values it takes for black and white. If it is for images, import "
            "it again with the range that it was trained on, such as --pixels 0,1 or -1,1 or 0,255."
        )
    if model.is_signal and model.channels_last and not model.features:
        text += "\nIt takes a Window, or recordings, of {1} readings of {0} values.".format(
            *model.input_shape
        )
    network = getattr(model.features if model.kind == "grid" else model, "network", model)
    layers = [type(layer).__name__ for layer in getattr(network, "layers", ())]
    facts = {"int8": network.kind == "int8", "channels_last": model.channels_last, "pixels": taken or None}
    report(as_json, text, **_facts(model, out), **facts, layers=layers)


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]


def _span(text: str) -> list[float]:
    try:
        black, white = map(float, text.split(","))
    except ValueError:
        black = white = math.nan
    if not -1e6 < black < white < 1e6:
        raise ChipfitError(f"--pixels takes the values of black and of white, such as -1,1, not {text!r}.")
    return [black, white]


def _meaning(model: "Model") -> str:
    """What the outputs are taken for, since few files say."""
    if grid := getattr(model, "grid", None):
        return "It finds objects in a grid of {} by {} cells: use detect(). --classes names them.".format(
            *grid
        )
    if not model.classes:
        advice = " If it is a classifier, pass --classes." if model.naming.is_open else ""
        return f"It predicts {counted(model.n_outputs, 'amount')}.{advice}"
    if model.classes == [str(index) for index in range(len(model.classes))]:
        return "It predicts numbered classes. Name them with --classes; for amounts, pass --regression."
    return f"It predicts one of {len(model.classes)} classes."


def _facts(model: "Model", out: Path) -> dict[str, object]:
    shapes = {"input_shape": model.input_shape, "outputs": model.n_outputs}
    return {
        "path": str(out),
        "bytes": out.stat().st_size,
        **shapes,
        "classes": model.classes,
        "columns": model.columns,
    }
