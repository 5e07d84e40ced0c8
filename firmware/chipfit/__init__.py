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

    from chipfit.public import *  # noqa: F403

#   Name        is public. If it has two lines, the second also learns, and is used where the build can train.
#   Name=kind   is also the class that loads files of that kind.
#   _name       is no public name, but a part that code further down calls through `named`.
# `python -m chipfit_host.build.completion` tells editors of a new name.
TABLE = """
runtime.program: backend preload
storage.reading: load
data.dataset: Dataset=dataset
signal.window: Window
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
network.model: Sequential=network
network.presets: MLP CNN1D
int8.model: Int8Network=int8
network.backbone: Backbone=backbone
sefr.model: SEFR=sefr
lda.model: LDA=lda
novelty.model: Novelty=novelty
ridge.model: Ridge=ridge
forest.model: Forest=forest
sefr.learning: SEFR
lda.learning: LDA
novelty.learning: Novelty
ridge.learning: Ridge
forest.learning: Forest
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
"""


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
    """The class that loads files of a kind."""
    end = max(TABLE.find(f"={kind} "), TABLE.find(f"={kind}\n"))
    if end < 0:
        raise ValueError(f"this chipfit knows no kind called {kind}")
    return named(TABLE[TABLE.rfind(" ", 0, end) + 1 : end])


def training_left_out() -> AttributeError:
    return AttributeError(
        "this build cannot train: it was made with TINY_AI_TRAINING_ENABLED=0 (--inference-only)"
    )


if not TYPE_CHECKING:
    __getattr__ = named
