"""Has the board search and train, and shows how that goes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from chipfit.learning.error_codes import REPORT
from chipfit_host.cli.output import note, progress
from chipfit_host.device import jobs
from chipfit_host.device.jobs import Settings
from chipfit_host.training.recipes import Recipe

if TYPE_CHECKING:
    from chipfit_host.device.link.link import Link

_LOSS_LINES = 5
# A wider layer has enough units that some start well.
NARROWEST_SAFE_LAYER = 9


@dataclass
class Fitting:
    """One command's work on a board that holds its data."""

    link: "Link"
    path: str
    """The model's file there."""
    has_learnt: bool
    """Whether there is a record of the learnt samples to save with it."""
    has_test: bool
    tell: Callable[[str], None]
    trials: dict[str, jobs.Trial] = field(default_factory=dict)
    history: list[jobs.Epoch] = field(default_factory=list)
    backend: str = ""
    left_out: int = 0
    """How many training samples the board took for a sensor's errors."""

    def search(
        self, originals: int, keywords: dict[str, object], has_backbone: bool
    ) -> tuple[jobs.Trial, Settings]:
        """The winner, which is left untrained in `jobs.MODEL`, and how to train it."""

        def on_trial(done: int, total: int, trial: jobs.Trial) -> None:
            self.trials[trial.name] = trial
            scored = [each for each in self.trials.values() if each.score is not None]
            best = max(scored, key=lambda each: each.score or 0, default=None)
            show(done, total, f"best so far: {best.name}, {best.score:.3f}" if best else "")

        with progress("Searching (Ctrl-C keeps the best so far)") as show:
            settings = jobs.search(self.link, originals, keywords, has_backbone, on_trial, note)
        self.link.soft_reset()
        return next(trial for trial in self.trials.values() if trial.state == "chosen"), settings

    def fit(self, recipe: Recipe | None, settings: Settings) -> None:
        """Trains, with a bar that shows each epoch's loss and a few lines that stay."""

        def on_epoch(epoch: jobs.Epoch) -> None:
            self.history.append(epoch)
            done, total = len(self.history), int(settings["epochs"])
            state = f"epoch {done:>{len(str(total))}}/{total}  loss {epoch.loss:.4f}"
            if epoch.test_accuracy is not None:
                state += f"  test accuracy {epoch.test_accuracy:.1%}"
            elif epoch.test_loss is not None:
                state += f"  test loss {epoch.test_loss:.4f}"
            show(done, total, state)
            if done * _LOSS_LINES % total < _LOSS_LINES:
                self.tell("  " + state)

        def on_notice(line: str) -> None:
            if line.startswith(REPORT):
                self.left_out += int(line.removeprefix(REPORT))
            else:
                note(line)

        self.history.clear()
        self.left_out = 0
        tests_epochs = self.has_test and "epochs" in settings
        try:
            with progress("Training") as show:
                self.backend = jobs.train(
                    self.link, recipe, settings, tests_epochs, self.path, self.has_learnt, on_epoch, on_notice
                )
        except jobs.TooLittleMemory:
            if not tests_epochs:
                raise
            note("Memory is short, so the test waits until training is over.")
            self.link.soft_reset()
            self.has_test = False
            self.fit(recipe, settings)

    def escape_bad_seed(self, recipe: Recipe, hidden: Sequence[int], settings: Settings) -> None:
        """Trains a narrow network again if its first weights left it stuck."""
        self.link.soft_reset()
        sizes = [math.prod(recipe.shape), *hidden, recipe.n_outputs]
        if (seed := jobs.luckier_seed(self.link, sizes, settings, self.path)) is not None:
            note("This small network got stuck where it started, so it is trained again from another seed.")
            self.link.soft_reset()
            self.fit(recipe._replace(options=recipe.options | {"seed": seed}), settings)
