"""chipfit's one reader of data files. docs/data-files.md says what it reads and what it promises.

`formats` turns a file into a grid of cells, `columns` decides what they mean, and `samples` cuts and splits.

table = read_table(paths, ReadOptions(label="gesture"))
training, test = hold_out(make_samples(table, window=128), seed=0)

table = read_for_model(paths, model_inputs, labelled=False)
samples = samples_for_model(table, model_inputs)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from chipfit_host.readers.options import ModelInputs as ModelInputs
from chipfit_host.readers.options import ReadOptions as ReadOptions
from chipfit_host.readers.options import SplitKind as SplitKind

if TYPE_CHECKING:
    from chipfit_host.readers.columns.matching import read_for_model as read_for_model
    from chipfit_host.readers.columns.reading import read_table as read_table
    from chipfit_host.readers.columns.table import Table as Table
    from chipfit_host.readers.formats.grid import Place as Place
    from chipfit_host.readers.samples import Samples as Samples
    from chipfit_host.readers.samples.cutting import make_samples as make_samples
    from chipfit_host.readers.samples.cutting import samples_for_model as samples_for_model
    from chipfit_host.readers.samples.holdout import Split as Split
    from chipfit_host.readers.samples.holdout import hold_out as hold_out
    from chipfit_host.readers.samples.holdout import split_samples as split_samples

_NAMES_BY_MODULE = {
    "columns.matching": ["read_for_model"],
    "columns.reading": ["read_table"],
    "columns.table": ["Table"],
    "formats.grid": ["Place"],
    "samples": ["Samples"],
    "samples.cutting": ["make_samples", "samples_for_model"],
    "samples.holdout": ["Split", "hold_out", "split_samples"],
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that loading a model imports no format, and reading a table no NumPy."""
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
