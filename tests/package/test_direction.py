"""Imports point one way, lazy ones and those by name included. Only a type checker's may point the other."""

import ast
from pathlib import Path

import pytest

import chipfit
import chipfit_host
from chipfit.loader import is_training

# Each room may import itself and those before it.
ROOMS = {
    chipfit: "loader memory __init__ runtime storage engine data signal layers declining model "
    "kinds learning linear lda sefr ridge novelty forest spotter network int8 selftest searching console",
    chipfit_host: "__init__ plural errors compiler build device readers exchange training studio bench cli "
    "sklearn",
}
# The runtime runs the core kernels, which use its statuses. A model prints its own summary. Teaching a
# decliner is part of what all learners share. A target names its back end.
SHARED_ROOMS = {
    "kernels": "runtime",
    "summary": "model",
    "declining.learning": "learning",
    "targets": "compiler",
}


def imported(node, package):
    """The modules that code names, within the package."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.If(test=test) if "TRAINING_ENABLED" in ast.unparse(test) and node.orelse:
            # A class whose base depends on the training switch.
            node = ast.Module(node.orelse, [])
        case ast.Import():
            yield from (
                x.name.removeprefix(package + ".") for x in node.names if x.name.startswith(package + ".")
            )
        case ast.ImportFrom(module=name) if (name + ".").startswith(package + "."):
            for alias in node.names:
                path = f"{name}.{alias.name}".removeprefix(package + ".")
                yield (package == "chipfit" and chipfit.home_of(path)) or path
        case ast.Call(func=ast.Name(id="module" | "load_kernels" | "named" as call), args=[argument]) if (
            package == "chipfit"
        ):
            texts = [x.value for x in ast.walk(argument) if isinstance(x, ast.Constant)]
            yield from (chipfit.home_of(text) if call == "named" else text for text in texts[:1])
    for child in ast.iter_child_nodes(node):
        yield from imported(child, package)


def room_of(module):
    shared = [room for start, room in SHARED_ROOMS.items() if module.startswith(start)]
    return shared[0] if shared else module.split(".")[0]


def upward(package, rooms, sources):
    found = []
    for path, text in sources.items():
        own = ".".join(path.with_suffix("").parts)
        above = rooms[rooms.index(room_of(own)) + 1 :]
        for other in imported(ast.parse(text), package):
            learns = package == "chipfit" and is_training(other) and not is_training(own)
            found += [f"{path} imports {other}"] if learns or room_of(other) in above else []
    return found


@pytest.mark.parametrize("package", ROOMS, ids=lambda package: package.__name__)
def test_no_import_points_up_or_from_what_predicts_to_what_learns(package):
    folder = Path(package.__file__).parent
    sources = {path.relative_to(folder): path.read_text(encoding="utf-8") for path in folder.rglob("*.py")}
    assert upward(package.__name__, ROOMS[package].split(), sources) == []


@pytest.mark.parametrize(
    "statement",
    [
        "import chipfit.network.x",
        "from chipfit import network",
        "from chipfit.network import x",
        "from chipfit import MLP",
        "from chipfit.layers import learning",
        "module('network.' + name)",
        "named('MLP')",
        "load_kernels('network.x')",
    ],
)
def test_each_way_of_importing_is_seen(statement):
    assert upward("chipfit", ["layers", "network"], {Path("layers/a.py"): f"def lazy():\n {statement}"})
