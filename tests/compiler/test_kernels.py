"""Every kernel's Xtensa code against its Python source, on the operations that real models record.

Each public function of a file in cases/ is a case: it takes the Twin, and uses chipfit as a program would.
"""

import inspect
import random
import re
import runpy
import tempfile
from collections import defaultdict
from contextlib import ExitStack, chdir
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from chipfit.runtime.program import WRONG_ARGUMENT, Given
from chipfit_host import compiler
from chipfit_host.bench import programs
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.heap import Overrun
from chipfit_host.bench.image import firmware_image
from chipfit_host.build import package as build

KERNELS = {
    f"{group}.{name}": kernel
    for group in build.kernel_groups()
    for name, kernel in compiler.kernels_of(group).items()
}
CASES = {
    f"{path.stem}.{name}": case
    for path in sorted(Path(__file__).with_name("cases").glob("*.py"))
    for name, case in runpy.run_path(str(path), run_name=path.stem).items()
    if inspect.isfunction(case) and case.__module__ == path.stem and not name.startswith("_")
}
TARGETS = ("xtensawin", "xtensawin-vector")
# The instructions that some case must reach. The vector code's others are those of the scalar code.
STEPS = {"xtensawin": r"m(add|sub)|ss[ix]|s(8|16)i", "xtensawin-vector": r"ee\."}
# Adam's steps are good to 4.2e-5 of their size, which is about 0.1 in these cases.
ROUGH = {KERNELS["network.learning.kernels.adam"]: 5e-6}


class Twin:
    """Runs each operation as Python and as machine code from one state, and notes where they differ."""

    def __init__(self, chip, *alike):
        # The others must give the very same bits as the first.
        self.chip, self.alike = chip, alike
        self.compared = defaultdict(int)
        self.faults = defaultdict(list)
        # Python works in doubles, so what a compensated sum carries is the same only on exact input.
        self.compares_rounding_errors = False

    def __call__(self, operations, *given):
        idle = [[lambda *_: 0, *operation[1:]] for operation in operations]
        if programs.run_as_python(idle, *given):
            assert self.chip(operations, *given) == WRONG_ARGUMENT
            return WRONG_ARGUMENT
        for operation in operations:
            count = programs.given_count(operation)
            own, given = given[:count], given[count:]
            if status := self.compare(operation, own):
                return status
        return 0

    def compare(self, operation, given):
        kernel, arrays = operation[0], programs.arrays_in(operation, given)
        named = dict(zip(inspect.signature(kernel).parameters, programs.arguments_of(operation), strict=True))
        sizes = {name: x for name, x in named.items() if isinstance(x, int | float)}
        status, results = tried(self.chip, operation, given, arrays)
        for other_status, others in (tried(chip, operation, given, arrays) for chip in self.alike):
            are_same = (np.array_equal(*pair, equal_nan=True) for pair in zip(results, others, strict=True))
            if other_status != status or not all(are_same):
                self.faults[kernel].append(f"{sizes}: the vector code differs from the scalar code")
        expected = programs.run_as_python([operation], *given)
        self.compared[kernel] += 1
        if status != expected:
            self.faults[kernel].append(f"{sizes}: {status}, not {expected}")
        # Only the native entry copies a given list to its scratch array.
        ignored = [x.scratch for x in operation if isinstance(x, Given)]
        ignored += [] if self.compares_rounding_errors else [named.get("errors")]
        for x, result in zip(arrays, results, strict=True):
            is_compared = not any(x is other for other in ignored)
            if is_compared and not agree(result, np.array(x), ROUGH.get(kernel, 0)):
                self.faults[kernel].append(f"{sizes}: {result}, not {np.array(x)}")
        return expected


def tried(chip, operation, given, arrays):
    """The status and what the arrays came to hold. They are left as they were."""
    before = [x[:] for x in arrays]
    try:
        status = chip([operation], *given)
    except Overrun as error:
        status = error
    results = [np.array(x) for x in arrays]
    for x, values in zip(arrays, before, strict=True):
        memoryview(x)[:] = memoryview(values)
    return status, results


def agree(got, expected, slack):
    if expected.dtype.kind != "f":
        return np.array_equal(got, expected)
    # Sums cancel, so small values are judged by their neighbours; but not by huge markers.
    scale = np.abs(expected[np.abs(expected) < 1e6]).max(initial=0.5)
    return np.allclose(got, expected, rtol=3e-5, atol=3e-6 * scale + slack, equal_nan=True)


@cache
def outcome(case):
    """The twin after a case, and for each target the address of every instruction that QEMU came to."""
    with tempfile.TemporaryDirectory() as folder:
        logs = {target: Path(folder, f"{target}.log") for target in TARGETS}
        random.seed(case)
        with ExitStack() as stack, chdir(folder):
            chips = [
                stack.enter_context(emulator(firmware_image(x), ["-d", "in_asm", "-D", str(logs[x])]))
                for x in TARGETS
            ]
            with programs.run_by(twin := Twin(*chips)):
                CASES[case](twin)
        listed = {
            target: re.findall(r"^0x(\w+): ", log.read_text(), re.MULTILINE) for target, log in logs.items()
        }
        return twin, {target: {int(address, 16) for address in listed[target]} for target in TARGETS}


@pytest.mark.parametrize("case", CASES)
def test_kernels_agree_with_their_source(qemu, case):
    twin, _ = outcome(case)
    assert twin.compared
    assert not {kernel.__name__: faults[0] for kernel, faults in twin.faults.items()}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", [name for name in KERNELS if name != "kernels.vector_check.vector_check"])
def test_the_cases_reach_all_of_a_kernel(qemu, name, target):
    """Each tile and each remainder of a lane has arithmetic or stores of its own.

    test_vectors.py asks more than this of the vector unit's check.
    """
    assert any(KERNELS[name] in outcome(case)[0].compared for case in CASES), "no case runs this kernel"
    reached = set().union(*(outcome(case)[1][target] for case in CASES))
    image = firmware_image(target)
    start = image.kernels[KERNELS[name]]
    end = min((address for address in image.kernels.values() if address > start), default=1 << 32)
    missed = [
        f"{address - start}: {one}"
        for address, one in image.listing.items()
        if start <= address < end and address not in reached and re.match(STEPS[target], one.name)
    ]
    assert not missed, "no case reaches these instructions"
