"""What a model or a module costs on a board, and whether it fits there. No board or emulator is needed."""

import math
import subprocess
import sys
from array import array
from dataclasses import dataclass
from pathlib import Path

import chipfit
from chipfit.model import Model
from chipfit.searching.cost import CLOCK_MHZ, Cost, sizes_of
from chipfit_host.build.module_note import read_note
from chipfit_host.build.package import bytecode_members
from chipfit_host.device.heap import FIRST_AREA_BYTES, GrowingHeap
from chipfit_host.device.profiles import Profile, format_size, load_profile
from chipfit_host.errors import ChipfitError

# Measured in an emulator on models of every kind. The heap that chipfit takes to load one and predict is a
# constant, plus so much for each byte of the modules that it imports, and for each operation of its program.
CODE_BYTES = 12_000
_BYTES_A_BYTECODE_BYTE = 1.35
_OPERATION_BYTES = 400
# A signal adds the objects and programs of its Window and front end.
_SIGNAL_BYTES = 7_000
# Importing needs room for a while, so more code than this makes the heap double. Collections are then rarer,
# and garbage leaves gaps between the code's objects that no array can use.
MOST_CODE_IN_FIRST_AREA = 43_000
_WITH_GAPS = 1.4
_SMALL_OBJECT_BYTES = 500
# The part of that code which reads the file. `load` then allocates the largest array, before the rest.
_READER_BYTES = 35_000
# A heap that is fuller than this on paper may fail on the chip.
_SPARE_BYTES, _MODULE_SPARE_BYTES = 18_000, 8_000
# And one that is within this of doubling may double.
_DOUBTFUL_BYTES = 4_000
# Machine code is outside the heap: a constant, and so much for each group of kernels.
_MACHINE_CODE_BYTES, _GROUP_BYTES = 4_000, 1_200
# What ESP-IDF needs to have free.
_WIFI_BYTES, _TLS_BYTES = 70 << 10, 40 << 10
# A full build's files.
_CODE_FLASH_BYTES = 450 << 10
# A module's heap, beyond its arrays: a constant, and so much for each byte of its bytecode.
_MODULE_BYTES, _BYTES_A_MODULE_BYTE = 2_000, 1.6
# Prints how many groups of kernels a model loads, and the modules that it imports. Kernels are no bytecode.
_LIST_IMPORTS = """
import sys, chipfit
from chipfit.runtime.program import loaded_kernels
model = chipfit.load(sys.argv[1])
model.record_answer("predict" if model.classes else "scores")
model.is_signal and model.window()
print(len(loaded_kernels), *[x for x in sys.modules if x.startswith("chipfit.") and "kernel" not in x])
"""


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
    """With the vector kernels, which `deploy` switches on; or with a module's own."""
    scalar_instructions: int
    estimated_ms: float
    waiting_ms: float
    """The part of that which goes in waiting for PSRAM."""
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
            "waiting_ms",
        )
        return {"board": self.profile.name, **{name: getattr(self, name) for name in names}}

    def describe(self) -> str:
        board = self.profile.name
        scalar = f", or {self.scalar_instructions:,} without the vector unit"
        waiting = f", of which {self.waiting_ms:.3g} go in waiting for its {self.profile.psram_kind} PSRAM"
        return "\n".join(
            [
                f"It fits {board}." if self.fits else f"It does not fit {board}: {self.obstacle}.",
                f"  RAM: {format_size(self.ram_bytes)}, plus {format_size(self.input_bytes)} for its input "
                f"and about {format_size(self.code_bytes)} for code",
                *self._describe_wifi(),
                f"  Flash: {format_size(self.flash_bytes)}, of {format_size(self.profile.file_system_bytes)}",
                f"  A prediction: about {self.instructions:,} Xtensa instructions"
                + scalar * (self.scalar_instructions != self.instructions),
                f"  As an estimate, {self.estimated_ms:.3g} ms on an ESP32-S3 at {CLOCK_MHZ} MHz"
                + waiting * bool(self.waiting_ms),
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
    bytecode_bytes, n_groups = _code_of(model_path)
    code_bytes = CODE_BYTES + round(_BYTES_A_BYTECODE_BYTE * bytecode_bytes)
    code_bytes += _OPERATION_BYTES * cost.n_operations + _SIGNAL_BYTES * model.is_signal
    heap = GrowingHeap(profile.psram, _MACHINE_CODE_BYTES + _GROUP_BYTES * n_groups)
    stored = max(sizes_of(model.to_fields()), default=0)
    largest = min(cost.blocks, key=lambda size: abs(size - stored))
    obstacle = _lack_of_ram(heap, code_bytes, largest, [*cost.blocks, *inputs])
    left_for_wifi, obstacle = _verdict(heap, obstacle, flash_bytes + _CODE_FLASH_BYTES, profile)
    estimated_ms = cost.milliseconds(profile.psram_kind)
    return CostOnBoard(
        profile,
        cost.ram_bytes,
        sum(inputs),
        code_bytes,
        left_for_wifi,
        flash_bytes,
        cost.instructions,
        scalar.instructions,
        round(estimated_ms, 4),
        round(estimated_ms - cost.milliseconds("none"), 4),
        obstacle,
    )


def module_cost_on(path: Path, profile_name: str) -> CostOnBoard:
    """With all that it can do in use: for one that learns, that includes training."""
    profile, note, flash_bytes = load_profile(profile_name), read_note(path), path.stat().st_size
    input_bytes = 4 * math.prod(note.shape)
    code_bytes = _MODULE_BYTES + round(_BYTES_A_MODULE_BYTE * note.bytecode_bytes)
    heap = GrowingHeap(profile.psram, note.machine_code_bytes)
    obstacle = _place(heap, [*_in_pieces(code_bytes), *note.buffers, input_bytes])
    if note.is_for_chip != bool(profile.firmware):
        obstacle = f"it is for {note.target}"
    left_for_wifi, obstacle = _verdict(heap, obstacle, flash_bytes, profile, _MODULE_SPARE_BYTES)
    estimated_ms = note.milliseconds[profile.psram_kind]
    return CostOnBoard(
        profile,
        sum(note.buffers),
        input_bytes,
        code_bytes + note.machine_code_bytes,
        left_for_wifi,
        flash_bytes,
        note.instructions,
        note.instructions,
        estimated_ms,
        round(estimated_ms - note.milliseconds["none"], 4),
        obstacle,
    )


def _verdict(
    heap: GrowingHeap, obstacle: str, flash_bytes: int, profile: Profile, spare_bytes: int = _SPARE_BYTES
) -> tuple[int | None, str]:
    """What a heap that holds everything leaves for Wi-Fi; or None, and why it does not fit after all."""
    obstacle = obstacle or _place(heap, _in_pieces(_DOUBTFUL_BYTES))
    left_for_wifi = heap.free_internal_bytes
    obstacle = obstacle or _place(heap, _in_pieces(spare_bytes - _DOUBTFUL_BYTES))
    if not obstacle and flash_bytes > profile.file_system_bytes:
        obstacle = "with its code it is larger than the file system"
    return None if obstacle else left_for_wifi, obstacle


def _input_blocks(model: Model) -> list[int]:
    if not model.is_signal:
        return [4 * math.prod(model.input_shape)]
    window = model.window()
    # Sound comes in 16 bits, and a long window then keeps it so.
    window.feed(array("h" if model.features and model.features.kind == "mfcc" else "f"))
    return sizes_of(vars(window))


def _code_of(model_path: Path) -> tuple[int, int]:
    """The bytes of bytecode that a model imports, and its groups of kernels. Only a new process can tell."""
    command = [sys.executable, "-P", "-c", _LIST_IMPORTS, model_path]
    n_groups, *modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    paths = {name.removeprefix("chipfit").replace(".", "/") + ".mpy" for name in modules}
    members = bytecode_members(inference_only=False)
    return sum(len(file) for path, file in members.items() if path in paths), int(n_groups)


def _lack_of_ram(heap: GrowingHeap, code_bytes: int, first_block: int, blocks: list[int]) -> str:
    """Code comes in small pieces. The other arrays follow from the smallest, which is the worst order."""
    if code_bytes > MOST_CODE_IN_FIRST_AREA:
        code_bytes = max(round(code_bytes * _WITH_GAPS), FIRST_AREA_BYTES + _SMALL_OBJECT_BYTES)
    sizes = _in_pieces(code_bytes) + sorted(blocks)
    sizes.remove(first_block)
    sizes.insert(_READER_BYTES // _SMALL_OBJECT_BYTES, first_block)
    return _place(heap, sizes)


def _in_pieces(size: int) -> list[int]:
    return [_SMALL_OBJECT_BYTES] * (size // _SMALL_OBJECT_BYTES)


def _place(heap: GrowingHeap, sizes: list[int]) -> str:
    """Says what found no room, if anything did not."""
    for size in sizes:
        if not heap.allocate(size):
            what = "chipfit's code" if size == _SMALL_OBJECT_BYTES else f"its array of {format_size(size)}"
            return f"there is no room left in one piece for {what}"
    return ""
