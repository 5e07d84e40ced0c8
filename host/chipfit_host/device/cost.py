"""What a saved model costs on a board, and whether it fits there. No board or emulator is needed."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import chipfit
from chipfit.model import Model
from chipfit.model_search.cost.estimate import CLOCK_MHZ, Cost, sizes_of
from chipfit_host.device.profiles import Profile, format_size, load_profile
from chipfit_host.errors import ChipfitError

# The RAM that chipfit's code and objects take to load a model and predict, measured in an emulator: for a
# plain one, for each operation, and for each of the first two other groups of kernels with their modules.
_LEAST_CODE_BYTES, _OPERATION_BYTES, _GROUP_BYTES = 52_000, 500, 12_000
# A backbone brings the code and objects of a second model.
_BACKBONE_BYTES = 48_000
_PLAIN_GROUPS = {"core", "linear", "network"}
# A full build's files.
_CODE_FLASH_BYTES = 450 << 10


@dataclass(frozen=True)
class CostOnBoard:
    profile: Profile
    ram_bytes: int
    """The model's arrays, and those that a prediction works in."""
    input_bytes: int
    """A sample, or the Window that gathers one."""
    code_bytes: int
    flash_bytes: int
    instructions: int
    """With the vector kernels, which `deploy` switches on."""
    scalar_instructions: int
    estimated_ms: float
    obstacle: str
    """Why it does not fit, if it does not."""

    @property
    def fits(self) -> bool:
        return not self.obstacle

    def facts(self) -> dict[str, object]:
        names = (
            "fits",
            "ram_bytes",
            "input_bytes",
            "flash_bytes",
            "instructions",
            "scalar_instructions",
            "estimated_ms",
        )
        return {"board": self.profile.name, **{name: getattr(self, name) for name in names}}

    def describe(self) -> str:
        board = self.profile.name
        return "\n".join(
            [
                f"It fits {board}." if self.fits else f"It does not fit {board}: {self.obstacle}.",
                f"  RAM: {format_size(self.ram_bytes)}, plus {format_size(self.input_bytes)} for its input "
                f"and about {format_size(self.code_bytes)} for chipfit",
                f"  Flash: {format_size(self.flash_bytes)}, of {format_size(self.profile.file_system_bytes)}",
                f"  A prediction: {self.instructions:,} Xtensa instructions, or {self.scalar_instructions:,} "
                "without the vector unit",
                f"  As an estimate, {self.estimated_ms:.3g} ms on an ESP32-S3 at {CLOCK_MHZ} MHz",
            ]
        )


def cost_on(model_path: Path, profile_name: str) -> CostOnBoard:
    """The file must be known to hold a model."""
    profile, model = load_profile(profile_name), chipfit.load(str(model_path))
    try:
        cost, scalar = Cost(model, vectors=True), Cost(model, vectors=False)
    except ValueError as error:
        raise ChipfitError(f"Cannot tell what {model_path} costs: {error}.") from None
    inputs, flash_bytes = _input_blocks(model), model_path.stat().st_size
    has_backbone = bool(model.features and model.features.kind == "backbone")
    code_bytes = _code_bytes(cost) + _BACKBONE_BYTES * has_backbone
    obstacle = _lack_of_ram(profile, code_bytes, [*cost.blocks, *inputs])
    if not obstacle and flash_bytes + _CODE_FLASH_BYTES > profile.file_system_bytes:
        obstacle = "its file and chipfit's are larger than the file system"
    estimated_ms = round(cost.milliseconds(), 4)
    return CostOnBoard(
        profile,
        cost.ram_bytes,
        sum(inputs),
        code_bytes,
        flash_bytes,
        cost.instructions,
        scalar.instructions,
        estimated_ms,
        obstacle,
    )


def _input_blocks(model: Model) -> list[int]:
    if not model.is_signal:
        return [4 * math.prod(model.input_shape)]
    window = model.window()
    # Sound comes in 16 bits, and a long window then keeps it so.
    window.feed(array("h" if model.features and model.features.kind == "mfcc" else "f"))
    return sizes_of(vars(window))


def _code_bytes(cost: Cost) -> int:
    others = {name.rpartition(".")[0] for name in cost.kernels} - _PLAIN_GROUPS
    return _LEAST_CODE_BYTES + _OPERATION_BYTES * len(cost.kernels) + _GROUP_BYTES * min(len(others), 2)


def _lack_of_ram(profile: Profile, code_bytes: int, blocks: list[int]) -> str:
    """Grows a heap as MicroPython does: when nothing has room, by as much again, from the largest stretch.

    Code comes first, in small pieces, and then the arrays from the smallest, which is the worst order.
    """
    total, *stretches = profile.heap_parts
    room = [total]
    for size in [1000] * (code_bytes // 1000) + sorted(blocks):
        if max(room) < size:
            largest = max(stretches)
            if largest < size:
                return f"there is no room left in one piece for its array of {format_size(size)}"
            room.append(min(largest, max(total, size)))
            stretches[stretches.index(largest)] -= room[-1]
            total += room[-1]
        room[next(part for part, left in enumerate(room) if left >= size)] -= size
    return ""
