"""What a saved model costs on a board, and whether it fits there. No board or emulator is needed."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import chipfit
from chipfit.model import Model
from chipfit.model_search.cost.estimate import CLOCK_MHZ, Cost, sizes_of
from chipfit_host.device.heap import GrowingHeap
from chipfit_host.device.profiles import Profile, format_size, load_profile
from chipfit_host.errors import ChipfitError

# The heap that chipfit's modules and objects take to load a small MLP and predict, measured in an emulator.
CODE_BYTES = 56_000
# What each further layer or step adds, and each further group of kernels with the modules that use it.
_OPERATION_BYTES, _GROUP_BYTES = 500, 8_000
# A backbone brings the code and objects of a second model.
_BACKBONE_BYTES = 30_000
# While it is imported, a module needs room for its file too, and gaps between objects are lost.
_IMPORTING_BYTES = 10_000
# Machine code is outside the heap: that of every model, and of each further group.
_MACHINE_CODE_BYTES, _GROUP_MACHINE_CODE_BYTES = 6_500, 2_500
_SMALL_OBJECT_BYTES = 500
_PLAIN_GROUPS = {"chipfit.kernels.core", "chipfit.engine.kernels", "chipfit.linear.kernels"}
# What ESP-IDF needs to have free.
_WIFI_BYTES, _TLS_BYTES = 70 << 10, 40 << 10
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
    left_for_wifi_bytes: int | None
    """The internal RAM that ESP-IDF has free after the first prediction, if the model fits."""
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
            "left_for_wifi_bytes",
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
                *self._describe_wifi(),
                f"  Flash: {format_size(self.flash_bytes)}, of {format_size(self.profile.file_system_bytes)}",
                f"  A prediction: {self.instructions:,} Xtensa instructions, or {self.scalar_instructions:,} "
                "without the vector unit",
                f"  As an estimate, {self.estimated_ms:.3g} ms on an ESP32-S3 at {CLOCK_MHZ} MHz",
            ]
        )

    def _describe_wifi(self) -> list[str]:
        if (left := self.left_for_wifi_bytes) is None:
            return []
        verdict = f"too little, as it needs up to {format_size(_WIFI_BYTES)}"
        if left >= _WIFI_BYTES:
            verdict = "enough, " + ("with TLS too" if left >= _WIFI_BYTES + _TLS_BYTES else "but not for TLS")
        return [f"  Left for Wi-Fi: about {format_size(left)}, which is {verdict}"]


def cost_on(model_path: Path, profile_name: str) -> CostOnBoard:
    """The file must be known to hold a model."""
    profile, model = load_profile(profile_name), chipfit.load(str(model_path))
    try:
        cost, scalar = Cost(model, vectors=True), Cost(model, vectors=False)
    except ValueError as error:
        raise ChipfitError(f"Cannot tell what {model_path} costs: {error}.") from None
    inputs, flash_bytes = _input_blocks(model), model_path.stat().st_size
    n_groups = len({kernel.__module__ for kernel in cost.kernels} - _PLAIN_GROUPS)
    code_bytes = CODE_BYTES + _OPERATION_BYTES * len(cost.kernels) + _GROUP_BYTES * n_groups
    code_bytes += _BACKBONE_BYTES if model.features and model.features.kind == "backbone" else 0
    heap = GrowingHeap(profile.psram, _MACHINE_CODE_BYTES + _GROUP_MACHINE_CODE_BYTES * n_groups)
    obstacle = _lack_of_ram(heap, code_bytes, [*cost.blocks, *inputs])
    if not obstacle and flash_bytes + _CODE_FLASH_BYTES > profile.file_system_bytes:
        obstacle = "its file and chipfit's are larger than the file system"
    estimated_ms = round(cost.milliseconds(), 4)
    return CostOnBoard(
        profile,
        cost.ram_bytes,
        sum(inputs),
        code_bytes,
        None if obstacle else heap.free_internal_bytes,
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


def _lack_of_ram(heap: GrowingHeap, code_bytes: int, blocks: list[int]) -> str:
    """Code comes first, in small pieces, and then the arrays from the smallest, which is the worst order."""
    code = [_SMALL_OBJECT_BYTES] * ((code_bytes + _IMPORTING_BYTES) // _SMALL_OBJECT_BYTES)
    for size in code + sorted(blocks):
        if not heap.allocate(size):
            return f"there is no room left in one piece for its array of {format_size(size)}"
    return ""
