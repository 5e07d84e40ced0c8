"""What the compiler refuses, and that it always gives the same bytes."""

import os
import runpy
import subprocess
import sys
import textwrap
from array import array

import pytest

from chipfit.kernels.language import Floats
from chipfit_host import compiler
from chipfit_host.bench.emulator import emulator
from chipfit_host.bench.image import Image
from chipfit_host.compiler.ir import CompileError

HEAD = """\
from chipfit.kernels.language import Floats

def kernel(y: Floats, count: int) -> None:
    y[0] = 1.0
"""
# Each is the kernel's fifth line.
OUTSIDE_THE_SUBSET = {
    "y[0] = missing": "missing has no value",
    "y[0] = count": "type float",
    "y[y[0]] = 1.0": "type int",
    "y[0] = y[1] ** 2": "Pow",
    "y[0] = y[1] % 2.0": "float",
    "y[count * count >> 9] = 1.0": "32 bits",
    "y[0] = 1.0 if count * count > 0 else 0.0": "32 bits",
    "y[0] = float(count * 100_000)": "32 bits",
    "y[0] = 1.0 if count < 1 << 40 else 0.0": "32 bits",
    "y[0] = 1e39": "float32",
    "y[-1] = 1.0": "from the end",
    "y[0] = 1.0 if count is count else 0.0": "Is",
    "sums = [0.0] * count": "known while compiling",
    "y[0] = count[1]": "not a buffer",
    "a, b = count": "cannot assign",
    "y[0] = sum(y)": "cannot call sum",
    "y[0] = 'text'": "type float",
    "del y": "Delete",
    "for value in y: y[0] = value": "loops over",
    "while 1: y[0] = 1.0": "never changes",
    "y[0] = (1.0, 2.0)[2]": "",
    "y[0] = 1.0 / 0": "",
}


@pytest.fixture
def refusal(tmp_path):
    """The error for a source file, from after its path."""

    def of(source, architecture="xtensawin"):
        path = tmp_path / "kernels.py"
        path.write_text(source)
        with pytest.raises(CompileError) as error:
            compiler.compile_kernels({"kernel": runpy.run_path(str(path))["kernel"]}, architecture)
        assert str(error.value).startswith(f"{path}:")
        return str(error.value).removeprefix(str(path))

    return of


@pytest.mark.parametrize(("line", "reason"), OUTSIDE_THE_SUBSET.items())
def test_errors_name_the_file_and_line(refusal, line, reason):
    message = refusal(f"{HEAD}    {line}\n")
    assert message.startswith(":5: ") and reason in message


def test_an_argument_needs_a_type(refusal):
    assert refusal("def kernel(\n    count: int,\n    y,\n):\n    return count\n", "x64").startswith(":3: y ")


def test_an_error_in_a_helper_names_its_own_line(refusal):
    assert refusal(f"{HEAD}    helper(y)\n\ndef helper(y):\n    y[0] = nothing\n").startswith(":8: nothing")


@pytest.mark.parametrize(
    "lines",
    [
        ("z = y", "if count: z = other", "z[0] = 1.0"),
        ("z = y", "for i in range(count): z[i] = 1.0; z = other"),
        ("for z in range(count): y[z] = 1.0", "y[z] = 2.0"),
        ("z = 0", "for _ in range(count):", "    for z in (1, 2): pass", "y[z] = 2.0"),
    ],
    ids=["buffer by branch", "buffer by round", "index after its loop", "constant after a loop"],
)
def test_a_name_that_no_variable_holds_may_not_depend_on_the_path(refusal, lines):
    head = HEAD.replace("count: int", "other: Floats, count: int")
    assert "what z stands for" in refusal(head + textwrap.indent("\n".join(lines), "    "))


def test_too_many_registers(refusal):
    body = """
        sums = [0.0] * 40
        for k in range(40):
            sums[k] = y[k] * y[k + 1]
        for k in range(40):
            y[k] = sums[39 - k]
    """
    message = refusal(HEAD + textwrap.indent(textwrap.dedent(body), "    "))
    assert message.startswith(":3: ") and "registers" in message


def long_loop(y: Floats, count: int) -> None:
    for i in range(count):
        for k in range(60):
            y[i + k] += 1.0


def test_a_loop_too_long_for_the_hardware_still_runs(qemu):
    y = array("f", [0] * 62)
    with emulator(Image([{"long_loop": long_loop}])) as run:
        run([(long_loop, y, 3)])
    assert list(y) == [1, 2, *[3] * 58, 2, 1]


def test_builds_are_reproducible(tmp_path):
    script = textwrap.dedent("""
        import hashlib
        from chipfit_host.build.kernels import kernel_members
        from chipfit_host.build.package import ARCHITECTURES, build_package

        for name, data in build_package().items():
            members = {x: kernel_members(x, inference_only=False) for x in ARCHITECTURES}
            cores = {x: members[x][f"/kernels-core for {x}.mpy"] for x in ARCHITECTURES}
            print(name, hashlib.sha256(data).hexdigest(), *(x for x in cores if cores[x] in data))
    """)
    builds = [
        subprocess.Popen(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed, "XDG_CACHE_HOME": str(tmp_path / seed)},
            stdout=subprocess.PIPE,
            text=True,
        )
        for seed in ("1", "2")
    ]
    first, second = (build.communicate()[0].splitlines() for build in builds)
    assert any("xtensawin" in line for line in first) and any("x64" in line for line in first)
    assert first == second
