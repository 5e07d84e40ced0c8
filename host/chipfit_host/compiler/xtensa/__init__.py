"""The back end for the ESP32-S3. Tiling is the kernels' business; this picks instructions and registers."""

from collections.abc import Callable, Mapping

from chipfit.kernels import vectors as meanings
from chipfit_host.compiler import maths
from chipfit_host.compiler.ir import CompileError, Function, MachineCode
from chipfit_host.compiler.xtensa import assembler, flow, loops, registers, selection, vectors
from chipfit_host.compiler.xtensa.isa import LONGEST_LOOP, BasicBlock

_MATHS = ("divide", "exp", "log", "rough_divide", "rough_over_root", "rough_sqrt", "sqrt")
# Whether a loop fits is known only once it has its registers. Each attempt unrolls less than the last.
_ATTEMPTS = (loops.Room(LONGEST_LOOP, 4), loops.Room(LONGEST_LOOP * 3 // 4, 2), loops.Room(0, 1))


class XtensaBackEnd:
    def __init__(self, *, has_vectors: bool) -> None:
        self.has_vectors = has_vectors
        self.library: Mapping[str, Callable | int] = {name: getattr(maths, name) for name in _MATHS}
        if has_vectors:
            self.library |= {name: value for name, value in vars(vectors).items() if name in vars(meanings)}

    def compile_group(self, kernels: list[Function]) -> MachineCode:
        functions = {kernel.name: self._compile(kernel, is_entry=False) for kernel in kernels}
        machine_code = assembler.assemble({"": selection.locate(), **functions})
        del machine_code.offsets[""]
        return machine_code

    def compile_entry(self, function: Function) -> MachineCode:
        machine_code = assembler.assemble({function.name: self._compile(function, is_entry=True)})
        assert machine_code.offsets[function.name] == 0, "a viper function has no room for literals before it"
        return machine_code

    def _compile(self, function: Function, *, is_entry: bool) -> list[BasicBlock]:
        for room in _ATTEMPTS:
            blocks = selection.select(function, is_entry=is_entry, has_vectors=self.has_vectors)
            flow.remove_dead_code(blocks)
            registers.coalesce(blocks)
            blocks = loops.tighten(blocks, room, has_vectors=self.has_vectors)
            if registers.allocate(blocks) and all(map(assembler.fits_its_loop, blocks)):
                for block in blocks:
                    block.code = flow.schedule(block.code)
                return blocks
        raise CompileError(
            f"{function.source}: one block of {function.name} needs more registers than there are"
        )
