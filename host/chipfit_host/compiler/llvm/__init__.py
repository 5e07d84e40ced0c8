"""The back end for the unix port: LLVM optimises and vectorises, but never reorders a sum of floats."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import llvmlite.binding as llvm

from chipfit_host.compiler import maths
from chipfit_host.compiler.ir import Function, MachineCode
from chipfit_host.compiler.llvm.emitter import FloatMode, Module
from chipfit_host.compiler.llvm.linking import link


@dataclass
class LlvmBackEnd:
    triple: str
    processor: str
    features: str
    # A function that gives a quarter of its own address, as a small int.
    locate: bytes
    # How to flush denormals, on a processor that is slow with them.
    float_mode: FloatMode | None
    library: Mapping[str, Callable | int] = field(
        default_factory=lambda: {"exp": maths.exp, "log": maths.log}
    )

    def compile_group(self, kernels: list[Function]) -> MachineCode:
        module = Module()
        for kernel in kernels:
            module.define_kernel(kernel)
        return link(self._object_file(module), [kernel.name for kernel in kernels], self.locate)

    def compile_entry(self, function: Function) -> MachineCode:
        module = Module()
        module.define_entry(function, self.float_mode)
        return link(self._object_file(module), [function.name], b"")

    def _object_file(self, source: Module) -> bytes:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple(self.triple).create_target_machine(
            cpu=self.processor, features=self.features, opt=3, reloc="pic", codemodel="small"
        )
        module = llvm.parse_assembly(source.text())
        module.triple, module.data_layout = self.triple, str(machine.target_data)
        module.verify()
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_unrolling = True, False
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        return machine.emit_object(module)


def _x64_level() -> str:
    """The level that this computer's unix port can run; AVX-512 is left out, as it gains nothing here."""
    features = llvm.get_host_cpu_features()
    return "x86-64-v3" if all(features.get(name) for name in ("avx2", "fma", "bmi2")) else "x86-64-v2"


X64 = LlvmBackEnd(
    "x86_64-unknown-linux-gnu",
    _x64_level(),
    features="",
    # lea rax, [this]; sar rax, 1; or rax, 1; ret
    locate=bytes.fromhex("488d05f9ffffff 48d1f8 4883c801 c3"),
    float_mode=FloatMode("llvm.x86.sse.stmxcsr", "llvm.x86.sse.ldmxcsr", 0x8040),
)
AARCH64 = LlvmBackEnd(
    "aarch64-unknown-linux-gnu",
    "generic",
    # macOS keeps x18 for itself. For functions with few arguments its calling convention is Linux's.
    features="+neon,+reserve-x18",
    # adr x0, this; asr x0, x0, 1; orr x0, x0, 1; ret
    locate=bytes.fromhex("00000010 00fc4193 000040b2 c0035fd6"),
    float_mode=None,
)
