"""Fits the cost model's weights to QEMU's counts, and rewrites cost/weights.py. Run it as a script."""

import inspect
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

from chipfit.searching.cost import weights
from chipfit.searching.cost.estimate import arguments_of
from chipfit.searching.cost.terms import TERMS
from chipfit_host.build.kernels import kernel_groups
from chipfit_host.compiler import kernels_of
from model_zoo import BUILDERS, built, counted

SEEDS = range(100, 116)
HEADING = '''"""Written by tests/support/calibrate_costs.py.

A line has a kernel, the places of the arguments that its formula takes, and the instructions for each term.
"""
'''


def places_of(name):
    wanted = list(inspect.signature(TERMS[name]).parameters)
    if name == "entry":
        return range(len(wanted))
    groups = map(kernels_of, kernel_groups(inference_only=True))
    parameters = (
        list(inspect.signature(next(x[name] for x in groups if name in x)).parameters) if wanted else []
    )
    return [{"vectors": -2, "model": -1}.get(name) or parameters.index(name) for name in wanted]


def observations(models, target):
    """By kernel, the arguments and the count of each call."""
    seen = defaultdict(list)
    for model in models:
        operations, trace = counted(model, target)
        seen["entry"].append(((operations,), trace.entry.instructions))
        for operation, cost in zip(operations, trace.operations, strict=True):
            seen[operation[0].__name__].append(
                ([*arguments_of(operation), "vector" in target, model], cost.instructions)
            )
    return seen


def fitted_line(name, calls):
    places = places_of(name)
    terms = np.array([(1, *TERMS[name](*(arguments[at] for at in places))) for arguments, _ in calls], float)
    counts = np.array([count for _, count in calls])
    found = nnls(terms / counts[:, None], np.ones(len(counts)), maxiter=10_000)[0]
    errors = np.abs(terms @ found / counts - 1)
    print(
        f"{name:36} {len(calls):4} calls, off by {errors.mean():.1%} on average, {errors.max():.1%} at most"
    )
    return " ".join([name, *map(str, places)]) + " : " + " ".join(f"{round(x, 3):.4g}" for x in found)


def table(name, models, target):
    seen = observations(models, target)
    if unknown := sorted(seen.keys() - TERMS.keys()):
        print("No formula in searching/cost/terms.py for", *unknown)
    if unused := sorted(TERMS.keys() - seen.keys()):
        print("No model in model_zoo.py runs", *unused)
    lines = "".join(fitted_line(kernel, seen[kernel]) + "\n" for kernel in TERMS if kernel in seen)
    return f'{name} = """\n{lines}"""\n'


def main():
    models = [built(kind, seed) for kind in BUILDERS for seed in SEEDS]
    tables = table("SCALAR", models, "xtensawin") + table("VECTOR", models, "xtensawin-vector")
    Path(weights.__file__).write_text(f"{HEADING}\n# ruff: noqa: E501\n{tables}")


if __name__ == "__main__":
    main()
