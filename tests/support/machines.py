"""Runs programs of kernels as the machine code of each target."""

import ctypes
import mmap
import platform
from array import array
from contextlib import contextmanager

import pytest

from arm_emulator import CODE, arm_emulator, word_of
from chipfit_host import compiler
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import Image
from outside_programs import require

TARGETS = ("xtensawin", "xtensawin-vector", "x64", "aarch64")


@contextmanager
def machine(target, kernels):
    """Gives `run(kernel, *arguments)`, which changes the arrays among them and returns the status."""
    if target.startswith("xtensa"):
        require("qemu-xtensa")
        with emulator(Image([kernels], target)) as run:
            yield lambda *operation: run([operation])
        return
    if target == "x64" and platform.machine() not in ("x86_64", "AMD64"):
        pytest.skip("this computer cannot run x64 code")
    code = compiler.compile_kernels(kernels, target)
    offsets = {kernel: code.offsets[name] for name, kernel in kernels.items()}
    if target == "x64":
        yield lambda kernel, *arguments: _call_here(code.code, offsets[kernel], arguments)
    else:
        with arm_emulator(code.code) as arm:
            yield lambda kernel, *arguments: arm.kernel(CODE + offsets[kernel], *arguments)


def _word(x):
    return x.buffer_info()[0] if isinstance(x, array) else word_of(x)


def _call_here(code, offset, arguments):
    memory = mmap.mmap(-1, len(code), prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    memory.write(code)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    record = array("q", map(_word, arguments))
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(start + offset)(record.buffer_info()[0])
