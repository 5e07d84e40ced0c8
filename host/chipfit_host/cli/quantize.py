"""`chipfit quantize`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli import overwriting
from chipfit_host.cli.data_options import reads_data
from chipfit_host.cli.options import Data, Json, on_board
from chipfit_host.cli.output import note, report, say, write_output
from chipfit_host.cli.overwriting import Force, check_output
from chipfit_host.cli.predict import Model, predict_test
from chipfit_host.cli.push import send
from chipfit_host.device import jobs
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import datafiles

if TYPE_CHECKING:
    from chipfit_host.readers import Samples
    from chipfit_host.readers.sources import DataOptions

_QUANTIZED = f"{jobs.SCRATCH}/int8.cfit"
_NOT_HELD_OUT = "The model may have learnt these samples, so only the difference tells what to expect."


@on_board
@reads_data
def quantize(
    board: BoardOptions,
    options: "DataOptions",
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The .cfit file to write.")],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make an int8 network on the board, with ranges from the data, and score both forms."""
    from chipfit.network.model import Sequential
    from chipfit_host.readers import sources
    from chipfit_host.training.scores import score

    stored = datafiles.load_model(model)
    if not isinstance(stored, Sequential) or stored.kind != "network":
        what = "int8 already" if stored.kind == "int8" else f"a {type(stored).__name__}"
        raise ChipfitError(f"Only a float network can be quantised, and {model} is {what}.")
    samples = sources.read_test(data, datafiles.inputs_of(stored), options, stored.kind)
    check_output(out, overwriting.MODEL, [model, *samples.table.files], force)
    (note if as_json else say)(sources.account_of(samples))
    unseen = _unseen(model, samples)
    test = unseen or samples
    files = {jobs.MODEL: model.read_bytes()}
    for path, part in (jobs.TRAINING, samples), (jobs.TEST, test):
        files[path] = datafiles.encode(part, name_columns=False)
    with open_board(board) as link, jobs.scratch_folder(link):
        jobs.require_training(link)
        send(link, files)
        with jobs.explained("quantise", "Use a smaller model, or a board with PSRAM."):
            weight_bytes = link.call("quantizing.quantize", jobs.MODEL, jobs.TRAINING, _QUANTIZED)
        predicted = [predict_test(link, path, len(test), note) for path in (jobs.MODEL, _QUANTIZED)]
        content = link.get(_QUANTIZED)
    write_output(out, content)

    before, after = (score(test, each) for each in predicted)
    weights = 4 * sum(x.size for x in stored.tensors), weight_bytes
    sizes = len(files[jobs.MODEL]), len(content)
    lines = [
        f"Float: {before.headline()}. Weights take {weights[0]:,} bytes, and the file {sizes[0]:,}.",
        f"int8:  {after.headline()}. Weights take {weights[1]:,} bytes, and the file {sizes[1]:,}.",
        f"Scored on the {counted(len(test), 'sample')} that it has not learnt." if unseen else _NOT_HELD_OUT,
        f"Wrote {out}.",
    ]
    facts = {
        "backend": predicted[0].backend,
        "path": str(out),
        "samples": len(test),
        "held_out": bool(unseen),
    }
    for at, (when, result) in enumerate((("before", before), ("after", after))):
        found = result.facts() | {"weight_bytes": weights[at], "bytes": sizes[at]}
        facts |= {f"{name}_{when}": value for name, value in found.items()}
    report(as_json, "\n".join(lines), **facts)


def _unseen(model: Path, samples: "Samples") -> "Samples | None":
    """The samples that the model is known not to have learnt."""
    from chipfit_host.training.learnt import learnt_by, split_for

    if not (learnt := learnt_by(model)):
        return None
    if learnt.is_telling:
        return samples.take((~learnt.may_hold(samples)).nonzero()[0].tolist()) or None
    found = split_for(learnt, samples, "auto", 0, None)
    return found.split.test if found.is_unseen else None
