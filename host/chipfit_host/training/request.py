"""What the user of `chipfit train` asks for, and what follows from that for the data in hand."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from chipfit_host.device.jobs import Settings
from chipfit_host.errors import ChipfitError
from chipfit_host.training import recipes
from chipfit_host.training.recipes import AUTO, FrontEndKind, abilities_of, is_searched

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit_host.readers import Samples


@dataclass(frozen=True)
class Request:
    """None is for what was left to chipfit."""

    kind: str | None
    front_end: FrontEndKind
    start: Path | None
    backbone: Path | None
    hidden: tuple[int, ...] | None
    epochs: int | None
    lr: float | None
    batch_size: int | None
    balance: bool
    allow_forgetting: bool
    forget: float | None
    noise: Path | None
    copies: int | None
    seed: int
    seconds: float | None
    max_bytes: int | None
    max_ms: float | None

    @property
    def has_limits(self) -> bool:
        return bool(self.seconds or self.max_bytes or self.max_ms)

    def kind_to_train_on(self, old: "Model") -> str:
        kind = old.recipe()[0]
        if not (old.learns_by_sample or old.learns_by_epoch):
            raise ChipfitError(
                f"{self.start} cannot go on learning, as no {old.title()} can. Train a new model on both the "
                "old data and the new; or pass a network as --backbone."
            )
        reshapes = self.hidden is not None or self.front_end != FrontEndKind.AUTO or self.backbone
        if self.kind not in (None, kind) or reshapes or self.has_limits:
            raise ChipfitError(
                f"--from keeps the model's form ({kind}). "
                "Leave out --model, --hidden, --features, --backbone and the limits of a search."
            )
        return kind

    def kind_for(self, samples: "Samples") -> str:
        """Of a new model."""
        kind = self.kind or self._default_kind(samples)
        recipes.check_suits(kind, samples)
        takes_readings = abilities_of(kind).takes_readings
        if self.has_limits and not is_searched(kind):
            raise ChipfitError(
                f"--seconds, --max-ram and --max-ms limit a search, and --model {kind} has none."
            )
        if self.backbone and (takes_readings or self.front_end != FrontEndKind.AUTO):
            raise ChipfitError(
                "--backbone is the front end, so it does not go with --features, --model cnn or spotter."
            )
        if self.front_end != FrontEndKind.AUTO and takes_readings:
            raise ChipfitError(f"--model {kind} takes the readings themselves. Leave out --features.")
        if self.front_end != FrontEndKind.AUTO and len(samples.shape) != 2:
            raise ChipfitError(
                "--features is for signals. Pass --channels N if each row is one, "
                "or --window N if each row is a reading."
            )
        return kind

    @property
    def allows_a_spotter(self) -> bool:
        """Whether it asks for a new one, or leaves that to the data."""
        is_open = (
            not (self.kind or self.has_limits or self.shapes_a_network)
            and self.front_end == FrontEndKind.AUTO
        )
        return (is_open or self.kind == recipes.FOR_WORDS) and not (self.start or self.backbone)

    def makes_a_spotter(self, samples: "Samples") -> bool:
        return self.allows_a_spotter and bool(self.kind or recipes.suit_a_spotter(samples))

    def _default_kind(self, samples: "Samples") -> str:
        if self.has_limits:
            return AUTO
        if self.backbone:
            return recipes.FOR_OTHERS
        if len(samples.shape) == 3:
            return recipes.FOR_IMAGES
        return recipes.FOR_WORDS if self.makes_a_spotter(samples) else recipes.FOR_OTHERS

    def search(self, kind: str, samples: "Samples", psram: str | None) -> dict[str, object] | None:
        """The keywords of the board's search, or None if there is nothing to choose."""
        has_open_front_end = len(samples.shape) == 2 and self.front_end != FrontEndKind.SUMMARY
        is_open = kind == AUTO or self.has_limits or (has_open_front_end and not self.backbone)
        # A search shuffles the samples, whose order matters to a model that forgets.
        if self.start or self.forget or not (is_searched(kind) and is_open):
            return None
        return {
            "kinds": None if kind == AUTO else (kind,),
            "front_ends": None if self.front_end == FrontEndKind.AUTO else (self.front_end.value,),
            "hidden": self.hidden,
            "seconds": self.seconds,
            "max_bytes": self.max_bytes,
            "max_ms": self.max_ms,
            "psram": psram,
            "balance": self.balance,
            "seed": self.seed,
        }

    def settings(self, kind: str, samples: "Samples", found: Settings | None = None) -> Settings:
        """The user's own, else those that a search found, else the defaults."""
        settings: Settings = dict(found or {}) | ({"balance": True} if self.balance else {})
        if kind == recipes.FOR_WORDS:
            settings["originals"] = len(samples)
        if not abilities_of(kind).learns_by_epoch:
            return settings
        own = {"epochs": self.epochs, "lr": self.lr, "batch_size": self.batch_size}
        settings |= {name: value for name, value in own.items() if value}
        if self.lr:
            # The option is a rate for Adam, whatever the search trained with.
            settings.pop("optimizer", None)
        if self.epochs and found and "lr_decay" in found:
            # The rate still falls as far over the whole run.
            settings["lr_decay"] = float(found["lr_decay"]) ** (int(found["epochs"]) / self.epochs)
        batch_size = int(settings.setdefault("batch_size", recipes.BATCH_SIZE))
        defaults = {"epochs": recipes.default_epochs(len(samples), batch_size), "lr": recipes.LR}
        if self.balance:
            defaults["weight_decay"] = recipes.balancing_decay(samples)
        return defaults | settings | {"allow_forgetting": self.allow_forgetting}

    @property
    def shapes_a_network(self) -> bool:
        return bool(self.hidden is not None or self.epochs or self.lr or self.batch_size)
