"""Tells a detector's user which features make a sample novel, and how far normal has drifted."""

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import whole
from chipfit.runtime.program import Given, execute, load_kernels

if TYPE_CHECKING:
    from chipfit.novelty.model import Novelty
    from chipfit.runtime.samples import Sample

_kernels = load_kernels("novelty.explaining_kernels")


def record_deviations(model: "Novelty") -> list[tuple]:
    """Operations that take a sample, and fill a given array with its features' z-scores."""
    operations, x = model.record_input()
    measuring = (_kernels.deviations,) + x + (Given("f"),) + model.scoring_arguments()
    return operations + model.record_normal() + [measuring]


def explain(
    model: "Novelty", x: "Sample", count: int, is_flat: bool = False
) -> "list[tuple[str | int, float]]":
    whole("count", count)
    deviations = zeros(model.n_features)
    model.answer("explain", x, deviations, is_flat)
    furthest = sorted(range(len(deviations)), key=lambda feature: -abs(deviations[feature]))[:count]
    return [(_name_of(model, feature), deviations[feature]) for feature in furthest]


def _name_of(model: "Novelty", feature: int) -> str | int:
    if model.features:
        return model.features.name_of(feature, model.columns, model.rate_hz)
    return model.columns[feature] if model.columns and len(model.columns) == model.n_features else feature


def drift(model: "Novelty") -> float:
    result, (centres, _, sizes), following = zeros(1), model.normal, model.following
    settled = following[:2] + following[-1:]
    execute((_kernels.drift, result, centres, sizes) + settled + (model.n_features, len(sizes)))
    return result[0]
