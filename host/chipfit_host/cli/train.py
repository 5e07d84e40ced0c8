"""`chipfit train`."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chipfit_host.cli import overwriting
from chipfit_host.cli.data_options import reads_data
from chipfit_host.cli.fitting import NARROWEST_SAFE_LAYER, Fitting
from chipfit_host.cli.model_options import chooses_model
from chipfit_host.cli.options import Data, Json, on_board
from chipfit_host.cli.output import byte_progress, note, report, say, write_output
from chipfit_host.cli.overwriting import Force, check_output
from chipfit_host.cli.predict import Plot, check_plot, predict_test, score_text, write_plot
from chipfit_host.cli.push import send
from chipfit_host.device import jobs
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import ChipfitError
from chipfit_host.plural import counted
from chipfit_host.readers import SplitKind, datafiles
from chipfit_host.training import recipes
from chipfit_host.training.recipes import abilities_of
from chipfit_host.training.request import Request

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link
    from chipfit_host.readers.sources import DataOptions
    from chipfit_host.training.material import Material
    from chipfit_host.training.noise import Noise

# Of the free flash. The model, and a signal's features, need room too.
_DATA_SHARE = 0.8
# Of its own training samples, for a spotter to stay the default.
_LEAST_NAMED = 0.9


@on_board
@reads_data
@chooses_model
def train(
    board: BoardOptions,
    options: "DataOptions",
    request: Request,
    data: Data,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", exists=True, help="Test on this, not on 20% of DATA.")
    ] = None,
    split: Annotated[SplitKind, typer.Option(help="How to hold out the test samples.")] = SplitKind.AUTO,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Save the model here.")
    ] = None,
    board_path: Annotated[
        str | None, typer.Option(metavar="PATH", help="The model's file on the board, in place of any there.")
    ] = None,
    plot: Plot = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a model on the board, and test it on samples that it has not seen."""
    from chipfit_host.training import forecasts
    from chipfit_host.training.material import read_material
    from chipfit_host.training.scores import score

    if board.inference_only:
        raise ChipfitError(
            "An inference-only build cannot train. Leave out --inference-only and TINY_AI_TRAINING_ENABLED=0."
        )
    if test and split not in (SplitKind.AUTO, SplitKind.NONE):
        raise ChipfitError("With --test, nothing of DATA is held out. Leave out --split.")
    tell = note if as_json else say
    material = read_material(request, data, test, split, options, tell)
    samples, training, held = material.samples, material.split.training, material.split.test
    inputs = [*samples.table.files, *held.table.files, request.backbone, request.noise]
    check_output(out, overwriting.MODEL, inputs, force)
    check_plot(plot, [*inputs, request.start], force)
    attempt = Attempt(request, material, board.psram_kind, tell, (lambda _: None) if as_json else say)
    if plot and not (abilities_of(material.kind).learns_by_epoch or attempt.search or len(held)):
        raise ChipfitError("There is nothing to plot: no sample can be spared for a test. Pass --test FILE.")

    test_files = {jobs.TEST: datafiles.encode(held, name_columns=False)} if len(held) else {}
    with open_board(board) as link, jobs.scratch_folder(link):
        jobs.require_training(link)
        board_path = jobs.model_path(link, board_path)
        overwriting.check_board_output(link, board_path, "model", force)
        place = link.port if board.port else "a virtual board"
        attempt.run(link, board_path, test_files, place)
        if other := attempt.in_its_place():
            attempt = other
            attempt.run(link, board_path, test_files, place)
        fitting, kind, seconds = attempt.fitting, attempt.kind, attempt.seconds
        # The test is of the saved file, on a fresh heap.
        link.soft_reset()
        _fetch(link, board_path, out)
        if test_files and not attempt.watches_test:
            link.exec(f"__import__('os').remove({jobs.TRAINING!r})")
            send(link, test_files)
        predicted = predict_test(link, board_path, len(held), lambda notice: None) if len(held) else None
        learns_test = kind == recipes.FOR_WORDS and split == SplitKind.AUTO and material.cannot_spare_test
        if learns_test:
            _learn_test(link, board_path, material, request.seed)
            _fetch(link, board_path, out)

    result = predicted and score(held, predicted)
    daily = forecasts.daily_score(held)
    history, trials = fitting.history, list(fitting.trials.values())
    write_plot(plot, result, predicted, history, trials)
    lines = [f"Trained in {seconds:.2f} s on {fitting.backend} kernels."]
    if fitting.left_out:
        lines.append(
            f"Left out of training: {counted(fitting.left_out, 'sample')} with a sensor's error code."
        )
    if result:
        where = f"in {test}" if test else "left out of this run" if material.caveat else "held out"
        if material.caveat:
            lines.append(f"There is no held-out score: {material.caveat}. Pass --test FILE with new ones.")
        lines.append(("At best: " if material.caveat else "") + score_text(result, where))
        lines += [forecasts.comparison(result, daily)] if daily else []
        lines += result.advice() if abilities_of(kind).needs_answers and not request.balance else []
    else:
        lines.append("No sample was left to test on.")
    if learns_test:
        lines.append("It then learnt the held-out takes too, as it has so few.")
    lines.append(_whereabouts(out, board_path if board.port else None))
    untested = (
        ["r2", "mae"] if samples.model_inputs.n_targets else ["accuracy", "balanced_accuracy", "recall"]
    )
    report(
        as_json,
        "\n".join(lines),
        model=kind,
        front_end=attempt.front_end,
        backend=fitting.backend,
        rows=len(samples.table),
        features=len(samples.table.features),
        classes=predicted.classes if predicted else samples.classes,
        split=material.split.kind,
        held_out=bool(result) and not material.caveat,
        training_samples=len(training),
        noisy_copies=attempt.copies,
        left_out_samples=fitting.left_out,
        test_samples=len(held),
        test_learnt=learns_test,
        tried=[trial._asdict() for trial in trials],
        epochs=len(history) or None,
        loss=history[-1].loss if history else None,
        **(result.facts() if result else dict.fromkeys(untested)),
        **({"day_earlier": daily.facts()} if daily else {}),
        seconds=round(seconds, 4),
        board_path=board_path,
    )


class Attempt:
    """The training of one kind of model. What can be refused is, before a board is opened."""

    def __init__(
        self, request: Request, material: "Material", psram: str | None, tell: Callable[[str], None],
        show: Callable[[str], None],
    ) -> None:  # fmt: skip
        """`tell` is for what the user must know, and `show` for how training goes."""
        from chipfit_host.training.material import files_for, recipe_of
        from chipfit_host.training.noise import noise_for

        self._request, self._material, self._tell, self._show = request, material, tell, show
        self._psram, self.search = psram, request.search(material.kind, material.split.training, psram)
        self._recipe = None if material.old or self.search else recipe_of(request, material)
        self._noise = noise_for(request, material.kind, material.split.training)
        self._files = files_for(request, material)

    def run(self, link: "Link", board_path: str, test_files: dict[str, bytes], place: str) -> None:
        files = self._files
        size, test_size = (sum(map(len, each.values())) for each in (files, test_files))
        jobs.require_flash(link, max(size, test_size))
        room = int(_DATA_SHARE * jobs.free_flash(link))
        self.copies = _add_copies(self._noise, room - size, files, self._tell) if self._noise else 0
        self.watches_test = 0 < test_size < room - sum(map(len, files.values()))
        files |= test_files if self.watches_test else {}
        send(link, files)
        self.fitting = Fitting(link, board_path, jobs.LEARNT in files, self.watches_test, self._show)
        started = time.perf_counter()
        self.kind, self.front_end = _fit(
            self.fitting, self._request, self._material, self.search, self._recipe, place
        )
        self.seconds = time.perf_counter() - started

    def in_its_place(self) -> "Attempt | None":
        """A network, if a spotter was only the default and its few takes cannot stand for all the samples."""
        from chipfit.spotter.learning import MOST_TAKES

        request, material, link = self._request, self._material, self.fitting.link
        labels = material.split.training.labels or ()
        is_default = self.kind == recipes.FOR_WORDS and not (request.kind or material.old)
        counts = Counter(labels).values()
        if not is_default or len(counts) < 2 or max(counts) <= MOST_TAKES:
            return None
        link.soft_reset()
        share = link.call("training.share_named", self.fitting.path, jobs.TRAINING, len(labels))
        if share >= _LEAST_NAMED:
            return None
        self._tell(
            f"These sounds vary too much for a spotter, which names only {share:.0%} of them. "
            f"A network takes its place; --model {self.kind} would keep it."
        )
        link.exec(f"for path in {list(self._files)!r}: __import__('os').remove(path)")
        link.soft_reset()
        return Attempt(
            request, material._replace(kind=recipes.FOR_OTHERS), self._psram, self._tell, self._show
        )


def _add_copies(
    wanted: "Noise", spare_bytes: int, files: dict[str, bytes], tell: Callable[[str], None]
) -> int:
    """Puts as many as fit after the training samples, and returns their number."""
    noise = wanted.within(spare_bytes)
    if noise.copies < wanted.copies:
        note(f"The board's flash has room for {noise.copies:,} of the {wanted.copies:,} noisy copies.")
    if noise.copies:
        tell(noise.describe())
        files[jobs.TRAINING] = datafiles.encode(noise.with_originals())
    return noise.copies


def _fit(
    fitting: Fitting,
    request: Request,
    material: "Material",
    search: dict[str, object] | None,
    recipe: recipes.Recipe | None,
    place: str,
) -> tuple[str, str | None]:
    """Returns the kinds of the model that it trained, and of its front end."""
    from chipfit_host.training.trials import table_of

    count, kind, found = len(material.split.training), material.kind, None
    name = str(request.start or kind)
    if search:
        fitting.tell(f"Searching within the {counted(count, 'training sample')} on {place}.")
        chosen, found = fitting.search(count, search, material.backbone is not None)
        fitting.tell(f"\n{table_of(list(fitting.trials.values()))}\n")
        name, kind, front_end = chosen.name, chosen.kind, chosen.front_end
    elif material.old:
        front_end = material.old.features and material.old.features.kind
    else:
        front_end = "backbone" if material.backbone else recipe and recipe.front_end and recipe.front_end[0]
    abilities = abilities_of(kind)
    if request.shapes_a_network and not abilities.learns_by_epoch:
        note(f"--hidden, --epochs, --lr and --batch-size do not apply to {kind}, which is not a network.")
    settings = request.settings(kind, material.split.training, found)
    duration = f" for {counted(int(settings['epochs']), 'epoch')}" if abilities.learns_by_epoch else ""
    fitting.tell(f"Training {name} with {counted(count, 'sample')}{duration} on {place}.")
    fitting.fit(recipe, settings)
    hidden, is_dense = (
        request.hidden or recipes.HIDDEN,
        abilities.learns_by_epoch and not abilities.takes_readings,
    )
    if recipe and is_dense and min(hidden) < NARROWEST_SAFE_LAYER and not material.backbone:
        fitting.escape_bad_seed(recipe, hidden, settings)
    return kind, front_end


def _learn_test(link: "Link", board_path: str, material: "Material", seed: int) -> None:
    link.soft_reset()
    if learnt := material.learnt:
        held = material.split.test
        everything = learnt.after(material.split._replace(training=held, test=held.take([])), seed)
        send(link, {jobs.LEARNT: everything.to_bytes()})
    jobs.learn_test(link, board_path, bool(learnt))


def _fetch(link: "Link", board_path: str, out: Path | None) -> None:
    if out:
        with byte_progress("Fetching the model") as on_progress:
            write_output(out, link.get(board_path, on_progress))


def _whereabouts(out: Path | None, board_path: str | None) -> str:
    places = ([f"in {out}"] if out else []) + (
        [f"on the board: cf.load({board_path!r})"] if board_path else []
    )
    return f"The model is {' and '.join(places)}" if places else "Pass --out FILE.cfit to keep the model."
