"""From the firmware's sources to a .mpy file for each unit."""

import ast
from collections.abc import Mapping
from pathlib import Path

import chipfit
from chipfit import names
from chipfit_host.build.bytecode import compile_tree, without_names
from chipfit_host.build.merging import merged, unit_name
from chipfit_host.build.messages import cut_messages
from chipfit_host.build.naming import binding_built_ins, keywords_in, needless_names
from chipfit_host.build.pages import MARKS, Book, cut_pages
from chipfit_host.build.sources import Source, borrowed_names, parse_sources, related
from chipfit_host.build.units import LOADER_MODULES, in_import_order, is_temporary, plan_units

# Users meet these classes too, though the table has no name for them.
_MET = {"Tape", "Tensor", "Config", "Rows"}


def compiled_units(paths: list[Path], settings: Mapping[str, object], can_train: bool) -> dict[str, bytes]:
    """For each module's name, the file of its unit. The loader's name is "".

    Each ":name" of the table has its unit's name, as the build's own code does: one look-up then serves both.
    """
    sources = paged(parse_sources(paths, settings))
    homes = names.entries(can_train)
    units = plan_units(sources, set(homes.values()))
    unit_of = {source.name: unit_name(unit) for unit in units for source in unit}
    wanted = keywords_in(sources.values()).union(*borrowed_names(sources).values())
    public, files = _public_names(), {}
    # littlefs seeks fastest near a file's end, so joined units come last: most jobs need them.
    for unit in sorted(units, key=lambda unit: len(unit) > 1):
        tree = merged(unit, unit_of)
        if is_temporary(unit[0]):
            # The mark comes last, so that a callback unloads nothing that is half loaded.
            tree.body = [*ast.parse("_listed = []").body, *tree.body, *ast.parse("provides = _listed").body]
        else:
            tree.body += ast.parse(_keeping(unit, sources, unit_of)).body
        tree.body[:0] = binding_built_ins(tree) if unit_name(unit) else []
        unread, private = needless_names(tree, public, wanted)
        file = compile_tree(tree, _file_name(unit), every_line=len(unit) == 1)
        # The loader's names are those that the REPL completes `cf.` with.
        file = without_names(file, unread, private if unit_name(unit) else set())
        files |= {source.name: file for source in unit if source.name != "archive"}
    return files | {":" + name: unit_of.get(home, home).encode() for name, home in homes.items()}


def paged(sources: dict[str, Source]) -> dict[str, Source]:
    """With the pages that are cut out of them."""
    book, borrowed, pages = Book(), borrowed_names(sources), []
    for source in sources.values():
        if source.name in LOADER_MODULES:
            # It defines the marks, which nothing bears once the pages are cut.
            source.tree.body = [x for x in source.tree.body if getattr(x, "name", "") not in MARKS]
        else:
            pages += cut_messages(source, book) + cut_pages(source, book, borrowed[source.name])
    return related(sources | {page.name: page for page in pages})


def _keeping(unit: list[Source], sources: Mapping[str, Source], unit_of: Mapping[str, str]) -> str:
    """To unload what a lasting unit has imported would free nothing, and then load it a second time."""
    imported = in_import_order(sources, [source.name for source in unit])
    held = sorted({unit_of[name] for name in imported if is_temporary(sources[name])})
    return "\n".join(f"module({name!r}).stays = True" for name in held)


def _public_names() -> set[str]:
    """Those of the table, and the bases of its classes."""
    found = {name for name in names.entries(True) if name[0].isalpha()}
    return _MET.union(found, *({x.__name__ for x in getattr(chipfit.named(n), "__mro__", ())} for n in found))


def _file_name(unit: list[Source]) -> str:
    """What tracebacks call it. A .mpy file has one such name, so several modules make a pattern."""
    if len({source.path for source in unit}) == 1:
        return f"chipfit/{unit[0].path.as_posix()}"
    folders = sorted({source.path.parent.as_posix() for source in unit})
    where = folders[0] if len(folders) == 1 else "{" + ",".join(folders) + "}"
    return f"chipfit/{where}/*.py".replace("/./", "/")
