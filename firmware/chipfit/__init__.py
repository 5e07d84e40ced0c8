"""Machine learning that trains on an ESP32-S3. Each public name imports its module when it is first used."""

import sys

from chipfit.loader import is_training

__version__ = "0.1.0"

# An inference-only build sets this, and leaves out every module that learns.
TRAINING_ENABLED = True

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from chipfit.model import Model
    from chipfit.public import *  # noqa: F403

#   Name        is public. If it has two lines, the second also learns, and is used where the build can train.
#   Name=kind   is also the class that loads files of that kind.
#   _name       is no public name, but a part that code further down calls through `named`.
# The last two groups are the kinds of model that can be trained. A search tries the first group, in order.
# `python -m chipfit_host.build.completion` tells editors of a new name.
TABLE = """
runtime.program: backend preload
storage.reading: load
data.dataset: Dataset=dataset
signal.window: Window
signal.raw: Raw=raw
signal.spectrum: Features=summary Spectrum=spectrum
signal.mfcc: MFCC=mfcc
signal.rocket: MiniRocket=rocket
layers.base: Layer Parameter Dense ReLU Standardize
layers.reshaping: Flatten Reshape ChannelsFirst ChannelsLast
layers.activations: LeakyReLU ReLU6 HardSwish Sigmoid Tanh GELU Softmax Dropout
layers.spatial: Conv1D Conv2D MaxPool1D MaxPool2D AvgPool1D AvgPool2D GlobalAvgPool
layers.spatial: DepthwiseConv1D DepthwiseConv2D
layers.nesting: Residual
layers.normalization: BatchNorm1D BatchNorm2D LayerNorm
layers.attention: Attention
model: Model
network.model: Sequential=network
int8.model: Int8Network=int8
network.backbone: Backbone=backbone
sefr.model: SEFR
lda.model: LDA
novelty.model: Novelty
ridge.model: Ridge
forest.model: Forest
network.learning.model: Sequential
network.learning.trainer: Trainer
network.learning.optimizers: SGD Adam
network.learning.two_layer: train_step
network.learning.loop: cross_entropy cross_entropy_backward binary_ce binary_ce_backward
network.learning.loop: mse mse_backward mae mae_backward
signal.rocket_learning: MiniRocket
model_search.search: search
int8.learning.quantize: quantize
console.teach: teach

lda.learning: LDA=lda
sefr.learning: SEFR=sefr
ridge.learning: Ridge=ridge
forest.learning: Forest=forest
network.presets: MLP=mlp

network.presets: CNN1D=cnn
novelty.learning: Novelty=novelty
"""
_added_kinds: "dict[str, type[Model]]" = {}


def module(path: str) -> "ModuleType":
    """One of the package's modules, imported only now."""
    return __import__("chipfit." + path, None, None, ("",))


def home_of(name: str) -> str:
    """The module of a public name, or "" for any other."""
    find = TABLE.rfind if TRAINING_ENABLED else TABLE.find
    places = [at for at in (find(f" {name} "), find(f" {name}="), find(f" {name}\n")) if at > 0]
    if not places:
        return ""
    line = TABLE.rfind("\n", 0, (max if TRAINING_ENABLED else min)(places)) + 1
    return TABLE[line : TABLE.find(":", line)]


def named(name: str) -> "Any":
    if not (home := home_of(name)):
        raise AttributeError("chipfit has no " + name)
    if not TRAINING_ENABLED and is_training(home):
        raise training_left_out()
    thing = getattr(module(home), name.lstrip("_"))
    setattr(sys.modules["chipfit"], name, thing)
    return thing


def class_of(kind: str) -> "Any":
    """The class that makes models of a kind, and loads their files."""
    if kind in _added_kinds:
        return _added_kinds[kind]
    end = max(TABLE.find(f"={kind} "), TABLE.find(f"={kind}\n"))
    if end < 0:
        raise ValueError(f"this chipfit knows no kind called {kind}")
    return named(TABLE[TABLE.rfind(" ", 0, end) + 1 : end])


def kind_names(searched: bool = False) -> list[str]:
    """The kinds of model that can be trained; or only those that a search tries."""
    lines = "\n".join(TABLE.split("\n\n")[1 : 2 if searched else 3]).splitlines()
    return [line.partition("=")[2] for line in lines] + list(_added_kinds)


def add_kind(cls: "type[Model]") -> None:
    """Makes a subclass of Model known to `load`, `teach` and `search`, by its `kind`."""
    if not cls.kind or f"={cls.kind} " in TABLE.replace("\n", " "):
        raise ValueError(f"kind: expected a name that chipfit does not use, got '{cls.kind}'")
    _added_kinds[cls.kind] = cls


def training_left_out() -> AttributeError:
    return AttributeError(
        "this build cannot train: it was made with TINY_AI_TRAINING_ENABLED=0 (--inference-only)"
    )


if not TYPE_CHECKING:
    __getattr__ = named
