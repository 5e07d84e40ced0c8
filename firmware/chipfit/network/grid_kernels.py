"""Finds objects among the probabilities of a grid's cells, which lie cell by cell. Class 0 is none."""

from chipfit.kernels.common import largest_at
from chipfit.kernels.language import Floats, Ints, int32


def surest_class(y: Floats, x: Floats, cells: int, classes: int) -> None:
    """Each class's best probability in a cell that it wins; but the background's only if it wins all."""
    for label in range(classes):
        y[label] = 0.0
    at = 0
    background = 1.0
    for _ in range(cells):
        label = largest_at(x, at, classes)
        y[label] = max(y[label], x[at + label])
        background = 0.0 if label else background
        at += classes
    y[0] *= background


def join_cells(
    x: Floats, labels: Ints, queue: Ints, found: Floats, rows: int, columns: int, classes: int
) -> int:
    """Ends the program with the number of objects: cells of one class that touch, if only at a corner.

    `found` gets four values for each: its best probability, its class, and its centre across and down.
    """
    cells = int32(rows * columns)
    for cell in range(cells):
        labels[cell] = largest_at(x, int32(cell * classes), classes)
    count = 0
    for cell in range(cells):
        label = labels[cell]
        if label:
            labels[cell], queue[0] = 0, cell
            done, waiting = 0, 1
            best = total = across = down = 0.0
            while done < waiting:
                row, column = queue[done] // columns, queue[done] % columns
                probability = x[int32(queue[done] * classes) + label]
                best = max(best, probability)
                total += probability
                across += probability * (float(column) + 0.5)
                down += probability * (float(row) + 0.5)
                done += 1
                for near_row in range(max(row - 1, 0), min(row + 2, rows)):
                    for near_column in range(max(column - 1, 0), min(column + 2, columns)):
                        near = int32(near_row * columns) + near_column
                        if labels[near] == label:
                            labels[near], queue[waiting] = 0, near
                            waiting += 1
            at = 4 * count
            found[at], found[at + 1] = best, float(label)
            found[at + 2], found[at + 3] = across / (total * float(columns)), down / (total * float(rows))
            count += 1
    return count
