"""The kernels of ARM computers: their code under qemu-aarch64, and its loader on the unix port."""

import inspect
import random
from array import array
from contextlib import chdir
from functools import partial

import pytest

from arm_emulator import CODE, Memory, arm_emulator
from chipfit.loader import machine_code_name
from chipfit.runtime.program import WRONG_ARGUMENT, Given, core
from chipfit_host import compiler
from chipfit_host.bench import programs
from chipfit_host.build.kernels import foreign_member, kernel_groups, kernel_members
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import BoardError
from chipfit_host.targets import unix_target
from compiler.test_kernels import CASES, Twin


@pytest.fixture(scope="module")
def arm():
    """An emulator with the members of a build laid out as the loader does it, and where each kernel is."""
    code, addresses = b"", {}
    members = kernel_members("aarch64", inference_only=False)
    for group in kernel_groups():
        names, _, own = members[f"/{machine_code_name(group, 'aarch64')}.code"].partition(b"\n")
        code += bytes(-len(code) % 4096)
        for name, offset in (item.split("=") for item in names.decode().split()):
            addresses[compiler.kernels_of(group).get(name, name)] = CODE + len(code) + int(offset)
        code += own
    with arm_emulator(code) as emulator:
        yield emulator, addresses


@pytest.mark.parametrize("case", CASES)
def test_kernels_agree_with_their_source(arm, tmp_path, case):
    emulator, addresses = arm

    def emulate(kernel, *arguments):
        named = dict(zip(inspect.signature(kernel).parameters, arguments, strict=True))
        if "typecode" in named:
            # The Python back end calls every block one of floats. The block is two arguments before.
            named["typecode"] = ord(memoryview(arguments[list(named).index("typecode") - 2]).format)
        return emulator.kernel(addresses[kernel], *named.values())

    def chip(operations, *given):
        emulated = [[partial(emulate, kernel), *rest] for kernel, *rest in operations]
        return programs.run_as_python(emulated, *given)

    random.seed(case)
    with chdir(tmp_path), programs.run_by(twin := Twin(chip, chip)):
        CASES[case](twin)
    assert twin.compared
    assert not {kernel.__name__: faults[0] for kernel, faults in twin.faults.items()}


@pytest.mark.parametrize(("typecode", "status"), [("f", 2), ("i", WRONG_ARGUMENT)])
def test_the_entry_checks_a_given_array_and_runs_a_program(arm, typecode, status):
    emulator, addresses = arm
    x, y, array_type = array(typecode, [1, 7, 3]), array("f", [0, 0, 0]), 0x1000
    memory = Memory([x, y])
    operations = [(core.take, Given("f"), y, 3), (core.best, y, 3, 0.0)]
    words = programs.words_of(operations, addresses, lambda _: memory.arrays[1][1], lambda _: 0x2000)
    program = memory.words(array_type, ord("l"), len(words), memory.words(*words))
    given = memory.words(array_type, ord(typecode), len(x), x)
    assert emulator.call(addresses["run"], memory, 0, 2, 0, memory.words(program, given)) >> 1 == status


def test_the_loader_runs_this_computers_code_without_allocating():
    with open_board(BoardOptions()) as link:
        link.put("/core", foreign_member("kernels.core", unix_target()))
        link.exec(
            "import chipfit as cf, micropython\nfrom array import array\n"
            "runtime, foreign = cf.module('runtime.program'), cf.module('runtime.foreign')\n"
            "member = foreign.open_member\n"
            "foreign.open_member = lambda name: open('/core', 'rb') if 'copy' in name else member(name)\n"
            "core, y = foreign.kernels_of('copy'), array('f', [0, 0, 0])\n"
            "program = runtime.Program((core.take, runtime.Given('f', y), y, 3), (core.best, y, 3, 0.0))\n"
            "def locked(x):\n"
            " micropython.heap_lock(); status = core.run(program.code, x); micropython.heap_unlock()\n"
            " return status"
        )
        assert link.eval("[locked(x) for x in (array('f', [1, 7, 3]), [0.5, 1, 2.5], 'no')]") == [2, 3, -1]
        with pytest.raises(BoardError, match=r"ImportError: .*chipfit deploy"):
            link.exec("foreign.kernels_of('missing')")
