"""A model's shapes, parameters and bytes, as a table."""

from chipfit.model import Model


def summary(model: Model) -> None:
    rows, features = [("input", model.input_shape, 0)], model.features
    if features:
        rows.append((type(features).__name__, (model.n_features,), getattr(features, "n_parameters", 0)))
    own_rows = model.summary_rows()
    size = _weight_bytes(model, own_rows) + _weight_bytes(features, rows)
    rows += own_rows
    lines = [
        f"{name:<22}{shape!s:<16}{count:>10}"
        for name, shape, count in [("layer", "shape", "parameters")] + rows
    ]
    lines.append(f"{sum(row[2] for row in rows)} parameters, {size} bytes")
    if model.classes:
        lines.append("classes: " + ", ".join(model.classes))
    print("\n".join(lines))


def _weight_bytes(part: object, rows: list[tuple[str, tuple, int]]) -> int:
    """Parameters are floats, unless the model or front end says what they take."""
    return getattr(part, "weight_bytes", lambda: 4 * sum(row[2] for row in rows))()
