"""The back end for the ESP32-S3. Tiling is the kernels' business; this picks instructions and registers."""

from chipfit_host.compiler import maths
from chipfit_host.compiler.ir import CompileError, Function, MachineCode
from chipfit_host.compiler.xtensa import assembler, flow, loops, registers, selection
from chipfit_host.compiler.xtensa.isa import BasicBlock

WORD = 4
LIBRARY = {
    name: getattr(maths, name) for name in ("divide", "exp", "log", "rough_divide", "rough_sqrt", "sqrt")
}


def compile_group(kernels: list[Function]) -> MachineCode:
    functions = {kernel.name: _compile(kernel, is_entry=False) for kernel in kernels}
    machine_code = assembler.assemble({"": selection.locate(), **functions})
    del machine_code.offsets[""]
    return machine_code


def compile_entry(function: Function) -> MachineCode:
    machine_code = assembler.assemble({function.name: _compile(function, is_entry=True)})
    assert machine_code.offsets[function.name] == 0, "a viper function has no room for literals before it"
    return machine_code


def _compile(function: Function, *, is_entry: bool) -> list[BasicBlock]:
    blocks = selection.select(function, is_entry=is_entry)
    flow.remove_dead_code(blocks)
    registers.coalesce(blocks)
    blocks = loops.tighten(blocks)
    try:
        registers.allocate(blocks)
    except CompileError as error:
        raise CompileError(f"{function.place}: {function.name}: {error}") from None
    for block in blocks:
        block.code = flow.schedule(block.code)
    return blocks
