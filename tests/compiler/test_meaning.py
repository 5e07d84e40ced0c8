"""A kernel means what its Python means, on every back end. CHIPFIT_SEEDS=100:900 tries other kernels."""

import copy
import os
import random
import runpy
from array import array
from functools import partial

import pytest

from chipfit_host import compiler
from machines import TARGETS, machine
from random_kernels import BUFFERS, EDGES, HEAD, SIZE, Writer

SEEDS = range(*map(int, os.environ.get("CHIPFIT_SEEDS", "0:40").split(":")))
# What once differed, with m = -7 and n = 2 among the inputs.
KNOWN = {
    "floor_division": "w[0] = m // (n or 1); w[1] = m // 2; w[2] = m // 3",
    "modulo": "w[0] = m % (n or 1); w[1] = m % 2; w[2] = m % -3",
    "one_arm": "w[0] = m // step if step else 7",
    "dependent_rounds": "for i in each(count): x[i + 1] = x[i] + 1.0",
    "rounds_that_meet": "for i in each(count): y[i * step] += x[i]",
    "no_rounds": "for i in each(count - 20): y[i] = x[i]",
    "low_bits": "w[0] = int32(m * 100_000 * 100_000) >> 3",
    "far_apart": "w[0] = 1 if w[1] < w[2] else 0; w[3] = 1 if m > -5 else 0",
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    sources = {f"seed_{seed}": Writer(seed).kernel(f"seed_{seed}") for seed in SEEDS}
    signature = Writer(0).kernel("{}").splitlines()[0]
    sources |= {name: f"{signature.format(name)}\n    {line}\n" for name, line in KNOWN.items()}
    path = tmp_path_factory.mktemp("kernels") / "kernels.py"
    path.write_text("\n".join([HEAD, *sources.values()]))
    module = runpy.run_path(str(path))
    return {name: module[name] for name in sources}, sources


def inputs(seed):
    chance = random.Random(seed)

    def value(typecode):
        if typecode == "f":
            return chance.randint(-9, 9)
        size = 8 * array(typecode).itemsize
        number = chance.choice((chance.choice(EDGES), chance.getrandbits(32), chance.randint(-9, 70)))
        return (
            number % 2**size
            - (2 ** (size - 1) if typecode.islower() and number % 2**size >> size - 1 else 0) * 2
        )

    for m, n, count, step in (
        (-7, 2, 13, 0),
        (value("i") | 2, value("i"), 19, 2),
        (value("i") | 2, 5, -3, 1),
    ):
        buffers = [array(typecode, (value(typecode) for _ in range(SIZE))) for typecode in BUFFERS.values()]
        yield [*buffers, m, n, count, step]


@pytest.mark.parametrize("target", TARGETS)
def test_random_kernels_do_what_their_python_does(kernels, target):
    functions, sources = kernels
    with machine(target, functions) as run:
        for name, kernel in functions.items():
            for arguments in inputs(name):
                expected = copy.deepcopy(arguments)
                status = kernel(*expected) or 0
                assert (run(kernel, *arguments), arguments) == (status, expected), sources[name]


@pytest.mark.parametrize("target", ["xtensawin", "x64"])
def test_so_do_those_pruned_for_one_call(kernels, target, monkeypatch):
    functions, sources = kernels
    chosen = {x: list(inputs(name))[place % 3] for place, (name, x) in enumerate(functions.items())}
    calls = {kernel: [[x if isinstance(x, int) else None for x in call]] for kernel, call in chosen.items()}
    monkeypatch.setattr(compiler, "compile_kernels", partial(compiler.compile_kernels, calls=calls))
    with machine(target, functions) as run:
        for kernel, arguments in chosen.items():
            expected = copy.deepcopy(arguments)
            status = kernel(*expected) or 0
            assert (run(kernel, *arguments), arguments) == (status, expected), sources[kernel.__name__]
