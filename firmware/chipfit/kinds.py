"""Which kinds of model there are."""

from chipfit import TABLE, added_kinds
from chipfit.model import Model


def kind_names(searched: bool = False) -> list[str]:
    """The kinds of model that can be trained; or only those that a search tries."""
    words = " ".join(TABLE.split("\n\n")[1 : 2 if searched else 3]).split()
    return [word[1:] for word in words if word[0] == "="] + list(added_kinds)


def add_kind(cls: type[Model]) -> None:
    """Makes a subclass of Model known to `load`, `teach` and `search`, by its `kind`."""
    if not cls.kind or f" ={cls.kind} " in TABLE:
        raise ValueError(f"kind: expected a name that chipfit does not use, got '{cls.kind}'")
    added_kinds[cls.kind] = cls
