"""What every learning module adds. A kind's template follows, with `learn`, `train` and `train_steps`."""

# pyright: reportMissingImports=false, reportPrivateUsage=false
from array import array

from uctypes import bytearray_at

from chipfit import TYPE_CHECKING
from chipfit.learning.growing import check_new_class
from chipfit.linear.model import MOST_WEIGHT
from chipfit.memory import item_size
from chipfit.runtime.checks import class_index, refusal, whole
from chipfit.runtime.samples import floats, is_number
from chipfit.storage.writing import Pieces
from chipfit_host.build.templates.answers import (
    _BUFFERS,
    _CAN_GROW,
    _FIRST_BUFFER,
    _IS_CLASSIFIER,
    _N_OUTPUTS,
    _N_PROGRAMS,
    _code,
    _codes,
    _linked,
    _targets,
    classes,
    run,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

_SPARE_CLASSES = 0
# The arrays that it learns into. Those after them in the table are parts of these, or working memory.
_N_LASTING = 0
# The places from here on are of working memory.
_FIRST_PASSING = 0
# The numbers of programs. The first is a table: the address, length and type code of each array.
_ARRAYS = 0
_ADD_CLASS = 0
# The number of an array whose one value must be at least so much before it answers; and what it says if not.
_READY = 0
_LEAST = 0
_NOT_READY = ""
# The fields of its file that change, and are no arrays.
_state: dict = {}


def _n_added() -> int:
    return len(classes) - _N_OUTPUTS if _CAN_GROW else 0


def _require_ready() -> None:
    """By the value that the kind names."""
    if _READY:  # noqa: SIM102
        if _copy_of(_READY)[0] < _LEAST:
            raise ValueError(_NOT_READY)


def _region(number: int, table: array | None = None) -> Pieces:
    """An array, whose one piece is its bytes."""
    address, count, code = (table or _code(_ARRAYS))[3 * number : 3 * number + 3]
    return Pieces(chr(code), count, (bytearray_at(address, count * item_size(chr(code))),))


def _copy_of(number: int) -> array:
    region = _region(number)
    return array(region.typecode, region.pieces[0])  # type: ignore


def _run(number: int) -> None:
    if (status := run(_code(number))) < 0:
        raise refusal(status)


def _checked_answer(y: "str | float | Sequence[float]", weight: int) -> array | int:
    if weight != 1 or type(weight) is not int:
        whole("weight", weight, 1, MOST_WEIGHT)
    if _IS_CLASSIFIER:
        return class_index(y, classes)  # type: ignore
    else:
        return floats((y,) if is_number(y) else y, _N_OUTPUTS)


def _end_training() -> None:
    """Any that has paused."""


def _forget_programs() -> None:
    """With their working memory, which starts as zeros again."""
    _end_training()
    _codes[:] = [None] * _N_PROGRAMS
    _targets[_FIRST_PASSING:] = list(_BUFFERS[_FIRST_PASSING - _FIRST_BUFFER :])


def add_class(name: str) -> int:
    check_new_class(name, classes, _N_OUTPUTS + _n_added())
    if _CAN_GROW:  # noqa: SIM102
        if (added := _n_added() + 1) <= _SPARE_CLASSES:
            return _grow(name, added)
    raise ValueError("this module has no room for another class: export it with more --spare-classes")


def _grow(name: str, added: int) -> int:
    old, new = _code(_ARRAYS), _linked(_ARRAYS, added)
    starting = _linked(_ADD_CLASS, added) if _ADD_CLASS else None
    for at in range(0, 3 * _N_LASTING, 3):
        if new[at] == old[at]:
            size = item_size(chr(new[at + 2]))
            end = bytearray_at(new[at] + size * old[at + 1], size * (new[at + 1] - old[at + 1]))
            end[:] = bytes(len(end))
    if _ADD_CLASS:
        run(starting)  # type: ignore
    classes.append(name)
    _forget_programs()
    return len(classes) - 1


# Now, so that a lack of memory for what it learns shows at once.
_code(_ARRAYS)
