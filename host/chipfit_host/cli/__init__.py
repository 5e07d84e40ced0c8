"""The `chipfit` command line. Its modules import what is heavy only inside their commands."""

import sys
from importlib import import_module

import typer

from chipfit_host.errors import ChipfitError

# A command's name, and the MODULE.FUNCTION of this package that does it. Help lists them in this order.
COMMANDS = {
    "train": "train.train",
    "predict": "predict.predict",
    "evaluate": "predict.evaluate",
    "quantize": "quantize.quantize",
    "inspect": "inspect.inspect",
    "teach": "teach.teach",
    "studio": "studio.studio",
    "run": "run.run",
    "repl": "run.repl",
    "record": "record.record",
    "flash": "flash.flash",
    "deploy": "deploy.deploy",
    "push": "push.push",
    "doctor": "doctor.doctor",
    "build": "build.build",
    "board": "board.board",
    "export": "exchange.export",
    "import": "exchange.import_",
    "bench": "bench.bench",
}


def main() -> None:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_chipfit)
    # Only help needs every command.
    wanted = [name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS
    for name in wanted:
        module, function = COMMANDS[name].split(".")
        app.command(name)(getattr(import_module(f"{__name__}.{module}"), function))
    try:
        app(prog_name="chipfit")
    except ChipfitError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("chipfit", version("chipfit"))
        raise typer.Exit


def _chipfit(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Machine learning that trains on an ESP32-S3, in Python, on stock MicroPython."""
