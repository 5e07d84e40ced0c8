"""Decides which of the firmware's modules are joined into one unit, since on a board each import is dear.

A module costs about 500 bytes of heap before its first line, and a third of a million instructions.
So the sources stay small files with one job each, and those that are always loaded together become one.
"""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import TopologicalSorter

from chipfit.archive import is_training
from chipfit_host.build.sources import Source

# A job that loads one of a group goes on to load the rest, though they do not import each other.
_TOGETHER = (
    "runtime runtime.checks runtime.errors runtime.heap runtime.samples runtime.unloading models.base "
    "models.declining",
    "runtime.extent runtime.format",
    "engine.buffers engine.tape engine.tensor models.network",
    "data.dataset data.storage",
    "models.linear models.statistics",
    "train.declining train.matching train.sweeping train.network.losses",
    "train.one_pass train.one_pass.base train.one_pass.screening",
    "train.gradients train.network.gradients train.network.history train.network.loss_operations "
    "train.network.optimizers train.network.recorder train.network.recording train.network.steps "
    "train.network.trainer",
    "train.network.fitting train.network.reserving",
    "train.network.preparing train.network.scaling",
)
_COMPANIONS = {name: group.split() for group in _TOGETHER for name in group.split()}
# A dataset keeps this one, and must not keep its unit's other modules.
_APART = {"runtime.extent"}
LOADER_MODULES = ("", "archive")
# Modules that only set a job up. A board that is short of RAM unloads them, and all pages, once it has.
_SETUP = (
    "runtime.container", "runtime.extent", "runtime.format", "runtime.replacing", "runtime.saving",
    "engine.buffers", "engine.plans", "engine.tape", "data.littlefs", "data.storage", "data.stream",
    "train.declining", "train.gradients", "train.matching", "train.sweeping",
    "train.network.fitting", "train.network.losses", "train.network.loss_operations",
    "train.network.preparing", "train.network.r2", "train.network.recorder", "train.network.reserving",
    "train.network.scaling", "train.network.wild_values",
)  # fmt: skip


def is_temporary(source: Source) -> bool:
    return source.is_page or any(f"{source.name}.".startswith(f"{name}.") for name in _SETUP)


def plan_units(sources: Mapping[str, Source], homes: set[str]) -> list[list[Source]]:
    """Each unit's members, in the order that they must run. `homes` are the modules of the table of names."""
    followed = {name for source in sources.values() for name in source.followers}
    alone = {name for name, source in sources.items() if source.is_page and name not in followed}
    imported = {name for source in sources.values() if source.name not in alone for name in source.imports}
    lazy = {name for source in sources.values() for name in source.lazy_imports}
    starts = (homes | lazy | _APART | (sources.keys() - imported - followed - alone)) & sources.keys()
    reached = {start: _reached(sources, start) for start in sorted(starts)}
    groups: dict[object, list[Source]] = {}
    for name in in_import_order(sources, sources):
        loaders = tuple(start for start in reached if name in reached[start])
        kind = name if name in alone else (is_training(name), is_temporary(sources[name]), loaders)
        groups.setdefault("" if name in LOADER_MODULES else kind, []).append(sources[name])
    units = [unit for group in groups.values() for unit in _split_at_clashes(group)]
    unit_of = {source.name: place for place, unit in enumerate(units) for source in unit}
    needs = {
        place: {unit_of[name] for source in unit for name in source.imports} - {place}
        for place, unit in enumerate(units)
    }
    # This raises an error for units that import each other.
    return [units[place] for place in TopologicalSorter(needs).static_order()]


def _reached(sources: Mapping[str, Source], start: str) -> set[str]:
    found, waiting = set(), [start]
    while waiting:
        if (name := waiting.pop()) in sources and name not in found:
            found.add(name)
            waiting += [*sources[name].imports, *sources[name].followers, *_COMPANIONS.get(name, ())]
    return found


def in_import_order(sources: Mapping[str, Source], starts: Iterable[str]) -> list[str]:
    """Those modules and all that they import, each after its imports."""
    order: list[str] = []

    def visit(name: str) -> None:
        if name not in order:
            for imported in sources[name].imports:
                visit(imported)
            order.append(name)

    for name in starts:
        visit(name)
    return order


def _split_at_clashes(group: list[Source]) -> Iterator[list[Source]]:
    """Members share one namespace, so a name must mean the same in all of them. Private ones are renamed."""
    unit: list[Source] = []
    meanings: dict[str, str] = {}
    for source in group:
        if any(meanings.get(name, meaning) != meaning for name, meaning in source.meanings.items()):
            yield unit
            unit, meanings = [], {}
        unit.append(source)
        meanings |= source.meanings
    yield unit
