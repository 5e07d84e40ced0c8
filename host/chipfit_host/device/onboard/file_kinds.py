"""Tells a model from a dataset, on a board that need not have chipfit. The host imports this too."""

_DATASET_FIELD = b"s\x04\x00kinds\x07\x00dataset"
# How a standalone module's name for its source begins.
_MODULE_SOURCE = "chipfit's standalone module"


def is_standalone(start: bytes) -> bool:
    """Of a file's first bytes. After its header and two counts, a .mpy names its source."""
    return start[:1] == b"M" and _MODULE_SOURCE.encode() in start[: 11 + len(_MODULE_SOURCE)]


def cfit_kind(path: str) -> str | None:
    """`model`, `dataset`, `module` or `other`; None where nothing would be lost. Damage keeps a kind."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError:
        return None
    with file:
        recent = file.read(4)
        if recent != b"CFIT":
            if is_standalone(recent + file.read(64)):
                return "module"
            return "other" if recent else None
        while more := file.read(1024):
            recent = recent[-len(_DATASET_FIELD) :] + more
            if _DATASET_FIELD in recent:
                return "dataset"
    return "model"
