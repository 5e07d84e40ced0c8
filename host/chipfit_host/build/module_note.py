"""What a standalone module says of itself, for `chipfit inspect`.

The note is a last line of JSON. MicroPython stops reading before it, so it takes none of a board's RAM.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from chipfit.searching.cost import WAIT_US_A_BYTE, Cost
from chipfit_host.errors import ChipfitError
from chipfit_host.targets import Target

if TYPE_CHECKING:
    from chipfit_host.build.standalone import Blueprint

_MARK = b"\nchipfit module "


class ModuleNote(NamedTuple):
    kind: str
    shape: list[int]
    learns: bool
    target: str
    """The description of what it is for."""
    is_for_chip: bool
    buffers: list[int]
    """The bytes of each array, once it has been asked for all that it can do."""
    bytecode_bytes: int
    """Without the arrays."""
    machine_code_bytes: int
    instructions: int
    milliseconds: dict[str, float]
    """Of a prediction, by the kind of PSRAM."""


def note_for(
    blueprint: "Blueprint",
    target: Target,
    buffers: tuple[bytes | int, ...],
    bytecode: bytes,
    code: list[bytes],
) -> bytes:
    model = blueprint.model
    cost = Cost(model, vectors="vector" in target.name, operations=blueprint.programs[0])
    note = ModuleNote(
        model.kind,
        list(model.input_shape),
        bool(blueprint.facts.get("_LEARNS")),
        target.description,
        bool(target.chip),
        [x if isinstance(x, int) else len(x) for x in buffers],
        len(bytecode) - sum(len(x) for x in set(buffers) if isinstance(x, bytes)),
        sum(map(len, code)),
        cost.instructions,
        {psram: round(cost.milliseconds(psram), 4) for psram in WAIT_US_A_BYTE},
    )
    return _MARK + json.dumps(note, separators=(",", ":")).encode()


def read_note(path: Path) -> ModuleNote:
    try:
        return ModuleNote(*json.loads(path.read_bytes().rpartition(_MARK)[2]))
    except (ValueError, TypeError):
        raise ChipfitError(
            f"{path} is not a whole module of this version of chipfit. Make it with `chipfit export`."
        ) from None
