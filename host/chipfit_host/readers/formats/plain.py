"""Text files: tells JSON, pairs and separated values apart."""

from dataclasses import replace
from pathlib import Path

from chipfit_host.errors import ChipfitError
from chipfit_host.readers.cells import Cells
from chipfit_host.readers.formats.cutoff import drop_cut_rows
from chipfit_host.readers.formats.delimited import read_delimited
from chipfit_host.readers.formats.documents import holds_documents, read_document, read_documents
from chipfit_host.readers.formats.grid import Grid
from chipfit_host.readers.formats.lines import Lines, lines_of, read_text
from chipfit_host.readers.formats.pairs import holds_pairs, read_pairs
from chipfit_host.readers.options import ReadOptions
from chipfit_host.readers.text import NOT_TEXT


def read_plain(path: Path, options: ReadOptions) -> list[Grid]:
    text = read_text(path)
    if grids := read_document(path, text):
        return grids
    is_binary, lines = "\x00" in text, lines_of(text)
    del text
    grids = read_lines(path, lines, options)
    if is_binary and not any(grids):
        raise ChipfitError(f"{path} {NOT_TEXT}.")
    return grids


def read_lines(path: Path, lines: Lines, options: ReadOptions) -> list[Grid]:
    texts, stamps = lines
    if holds_documents(texts):
        grids = read_documents(path, texts)
    else:
        rows = read_pairs(path, texts) if holds_pairs(texts) else read_delimited(path, texts, options)
        drop_cut_rows(rows, len(texts))
        grids = [rows.grid()]
    return [
        replace(grid, stamps=Cells(stamps[line - 1] for line in grid.lines) if stamps else None)
        for grid in grids
    ]
