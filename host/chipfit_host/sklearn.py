"""scikit-learn estimators that train and predict on a board, as `chipfit train` and `chipfit predict` do."""

import os
import re
import tempfile
import warnings
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar, cast

import numpy as np
import typer
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

import chipfit
from chipfit.data.packing import write
from chipfit_host.cli import overwriting
from chipfit_host.cli.model_options import model_options
from chipfit_host.cli.options import board_options
from chipfit_host.cli.output import note, write_output
from chipfit_host.cli.predict import predict_test
from chipfit_host.cli.push import send
from chipfit_host.cli.train import Attempt
from chipfit_host.device import jobs
from chipfit_host.device.link.link import Link
from chipfit_host.device.spares import borrow_board
from chipfit_host.errors import ChipfitError, LinkError
from chipfit_host.plural import counted
from chipfit_host.readers import ReadOptions, SplitKind
from chipfit_host.readers.sources import DataOptions
from chipfit_host.training.material import read_material
from chipfit_host.training.recipes import abilities_of

__all__ = ["Classifier", "Regressor"]

_Options = TypeVar("_Options")
_OPTION = re.compile(r"--[a-z-]+")
_TRAINED = f"{jobs.SCRATCH}/trained.cfit"


@dataclass(kw_only=True, repr=False, eq=False)
class _Estimator(BaseEstimator):
    """The keywords are the options of `chipfit train`. None leaves one to chipfit."""

    model: str | None = None
    features: str | None = None
    backbone: str | os.PathLike[str] | None = None
    hidden: int | Sequence[int] | None = None
    epochs: int | None = None
    lr: float | None = None
    batch_size: int | None = None
    seconds: float | None = None
    max_ram: int | str | None = None
    max_ms: float | None = None
    seed: int = 0
    rate: float | None = None
    port: str | None = None
    board: str | None = None
    heap: int | str | None = None
    verbose: bool = False

    def save(self, path: str | os.PathLike[str], force: bool = False) -> None:
        """Writes a .cfit file. Without `force`, it replaces only another model."""
        check_is_fitted(self)
        with self._refusals():
            overwriting.check_output(Path(path), overwriting.MODEL, [], force)
        write_output(Path(path), self.model_file_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_file_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        # How far a search gets in that time depends on the computer.
        tags.non_deterministic = self.seconds is not None
        return tags

    def _checked(self, X: ArrayLike, y: ArrayLike, **rules: int) -> tuple[NDArray[np.float32], NDArray]:
        # A fit that fails must not leave the old model with the new names.
        vars(self).pop("model_file_", None)
        return validate_data(self, X, y, dtype=np.float32, allow_nd=True, **rules)  # type: ignore

    def _train(self, X: NDArray[np.float32], groups: ArrayLike | None, **answers: object) -> None:
        """`answers` are fields of a Dataset."""
        if groups is not None:
            check_consistent_length(X, groups)
            answers["groups"] = _shorts(np.unique(np.ravel(groups), return_inverse=True)[1])
        columns = list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None  # type: ignore
        tell = note if self.verbose else lambda _: None
        with tempfile.TemporaryDirectory() as folder, self._refusals(path := Path(folder, "X.cfit")):
            request, board = self._parsed(model_options), self._parsed(board_options)
            if request.kind and not abilities_of(request.kind).needs_answers:
                raise ValueError(f"model={request.kind!r} learns neither classes nor amounts.")
            _write_dataset(path, X, columns=columns, **answers)
            options = DataOptions(ReadOptions(rate_hz=self.rate))
            material = read_material(request, [path], None, SplitKind.NONE, options, lambda _: None)
            attempt = Attempt(request, material, board.psram_kind, tell, tell)
            with borrow_board(board) as link, jobs.scratch_folder(link):
                jobs.require_training(link)
                attempt.run(link, _TRAINED, {}, link.port if board.port else "a virtual board")
                link.soft_reset()
                self.model_file_ = link.get(_TRAINED)
        self.sample_shape_, self.kind_, self.front_end_ = X.shape[1:], attempt.kind, attempt.front_end
        self.loss_curve_ = [epoch.loss for epoch in attempt.fitting.history]
        self.tried_ = [trial._asdict() for trial in attempt.fitting.trials.values()]
        if left_out := attempt.fitting.left_out:
            message = f"Left out of training: {counted(left_out, 'sample')} with a sensor's error code."
            warnings.warn(message, stacklevel=3)

    @contextmanager
    def _asking(self, X: ArrayLike) -> Iterator[tuple[Link, int]]:
        """A board that holds the model and the samples, and their number."""
        check_is_fitted(self)
        samples = cast(NDArray, validate_data(self, X, dtype=np.float32, allow_nd=True, reset=False))  # type: ignore
        if samples.shape[1:] != self.sample_shape_:
            raise ValueError(
                f"X has samples of shape {samples.shape[1:]}, but the model takes {self.sample_shape_}."
            )
        with tempfile.TemporaryDirectory() as folder, self._refusals(path := Path(folder, "X.cfit")):
            _write_dataset(path, samples)
            files = {jobs.MODEL: self.model_file_, jobs.TEST: path.read_bytes()}
            with borrow_board(self._parsed(board_options)) as link, jobs.scratch_folder(link):
                jobs.require_flash(link, sum(map(len, files.values())))
                send(link, files)
                yield link, len(samples)

    def _predicted(self, X: ArrayLike) -> jobs.Predicted:
        with self._asking(X) as (link, count):
            return predict_test(link, jobs.MODEL, count, note)

    def _parsed(self, gather: Callable[..., _Options]) -> _Options:
        """Gives a group of options its keywords as a command line, so that they have the same checks."""
        app = typer.Typer(add_completion=False)
        app.command()(gather)
        command, words = typer.main.get_command(app), []
        for parameter in command.params:
            value = getattr(self, _keyword(option := parameter.opts[0]), None)
            if parameter.default is False:
                words += [option] * bool(value)
            elif value is not None:
                words += [option, ",".join(map(str, value)) or "0" if np.ndim(value) else str(value)]
        try:
            with command.make_context("", words) as context:
                return command.invoke(context)
        except typer.BadParameter as error:
            raise ChipfitError(error.format_message()) from None

    @contextmanager
    def _refusals(self, data: Path | None = None) -> Iterator[None]:
        """Raises ValueError, as scikit-learn's users expect, without advice on options that they lack."""
        try:
            yield
        except LinkError:
            raise
        except ChipfitError as error:
            keywords = {*self.get_params(), "force"}
            reason, *advice = re.split(
                r"(?<=\.) ", str(error).replace(str(data), "X") if data else str(error)
            )
            apt = [each for each in advice if keywords.issuperset(map(_keyword, _OPTION.findall(each)))]
            message = re.sub(r"--(model|features) (?!is)(\w+)", r"\1='\2'", " ".join([reason, *apt]))
            raise ValueError(_OPTION.sub(lambda option: _keyword(option[0]), message)) from None


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, _Estimator):
    """Learns classes on a board. The keywords are the options of `chipfit train`, such as `model="lda"`."""

    balance: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """A search keeps the samples of each of the `groups` together when it validates."""
        X, y = self._checked(X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and training needs two.")
        self._train(X, groups, classes=self._names(), answers=_shorts(labels))
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self._labels(self._predicted(X).predictions)

    def classify(self, X: ArrayLike) -> NDArray[np.object_]:
        """As `predict`, but None for a sample that is unlike those that were learnt."""
        predicted = self._predicted(X)
        return np.where(predicted.declined or False, None, self._labels(predicted.predictions))  # type: ignore

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        with self._asking(X) as (link, _):
            names, rows = jobs.probabilities(link, note)
        return np.array(rows)[:, np.argsort(self._indices(names))]

    def _names(self) -> list[str]:
        return list(map(str, self.classes_))

    def _indices(self, names: Sequence[jobs.Prediction]) -> list[int]:
        places: dict[jobs.Prediction, int] = {name: at for at, name in enumerate(self._names())}
        return [places[name] for name in names]

    def _labels(self, names: Sequence[jobs.Prediction]) -> NDArray:
        indices = self._indices(names)
        return self.classes_[indices]


@dataclass(kw_only=True, repr=False, eq=False)
class Regressor(RegressorMixin, _Estimator):
    """Learns amounts on a board. The keywords are the options of `chipfit train`, such as `model="ridge"`."""

    forget: float | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """A search keeps the samples of each of the `groups` together when it validates."""
        names = list(getattr(y, "columns", [getattr(y, "name", None)]))
        X, y = self._checked(X, y, multi_output=True, y_numeric=True, ensure_min_samples=2)
        self.target_shape_ = y.shape[1:]
        self._train(
            X,
            groups,
            answers=array("f", y.astype(np.float32).tobytes()),
            n_targets=y.size // len(y),
            target_columns=names if all(isinstance(name, str) for name in names) else None,
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        return np.array(self._predicted(X).predictions).reshape(-1, *self.target_shape_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _write_dataset(path: Path, X: NDArray[np.float32], **fields: object) -> None:
    data = chipfit.Dataset.of(X.shape[1:], len(X), classes=[])
    for name, value in fields.items():
        setattr(data, name, value)
    write(data, array("f", X.tobytes()), 0, str(path))


def _shorts(numbers: NDArray[np.intp]) -> "array[int]":
    return array("H", numbers.astype("H").tobytes())


def _keyword(option: str) -> str:
    return option.removeprefix("--").replace("-", "_")
