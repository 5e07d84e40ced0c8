"""Leaves out of a kernel the branches and loops that none of its calls can enter.

What remains is unchanged, so it rounds as the whole kernel does. Folding the arguments in would not.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from chipfit_host.compiler.builder import BINARY, RELATIONS
from chipfit_host.compiler.ir import Block, Compare, If, Loop, Op, Repeat, Value, Var, as_int32, operations

Call = Sequence[int | None]
"""A kernel's arguments, with None for each that is not a known int."""
_Known = dict[Value, int | None]


def pruned(body: Block, parameters: list[Var], calls: Iterable[Call]) -> Block:
    assignments = Counter(op.result for op in operations(body))
    fixed = {variable for variable, count in assignments.items() if count == 1 and variable}
    return _reached(body, [dict(zip(parameters, call, strict=True)) for call in calls], fixed)


def _reached(block: Block, cases: list[_Known], fixed: set[Var]) -> Block:
    """`cases` has what is known in each call that may come here. The `fixed` variables are set only once."""
    kept: Block = []
    for node in block:
        match node:
            case Op(result=result):
                kept.append(node)
                if result in fixed and result.type is int:
                    for known in cases:
                        known[result] = _result(node, known)
            case If(condition=condition):
                taking = [known for known in cases if _holds(condition, known) is not False]
                passing = [known for known in cases if _holds(condition, known) is not True]
                then = _reached(node.then, taking, fixed) if taking else []
                otherwise = _reached(node.otherwise, passing, fixed) if passing else []
                is_open = taking and passing
                kept += [replace(node, then=then, otherwise=otherwise)] if is_open else then + otherwise
            case Loop(count=count):
                if entering := [x for x in cases if _holds(Compare(">", count, 0), x) is not False]:
                    kept.append(replace(node, body=_reached(node.body, entering, fixed)))
            case Repeat():
                kept.append(replace(node, body=_reached(node.body, cases, fixed)))
    return kept


def _value(value: Value, known: _Known) -> int | None:
    return value if isinstance(value, int) else known.get(value)


def _holds(condition: Compare, known: _Known) -> bool | None:
    left, right = _value(condition.left, known), _value(condition.right, known)
    return None if left is None or right is None else RELATIONS[condition.relation](left, right)


def _result(op: Op, known: _Known) -> int | None:
    if op.name == "select":
        holds = _holds(op.args[0], known)
        return None if holds is None else _value(op.args[1 if holds else 2], known)
    if op.name not in ("mov", "wrap", "add", "sub", "mul", "and", "or", "xor", "shl", "shr"):
        return None
    values = [_value(x, known) for x in op.args]
    if None in values or (op.name in ("shl", "shr") and values[1] not in range(32)):
        return None
    result = BINARY[op.name][0](*values) if op.name in BINARY else values[0]
    return result if result is not None and result == as_int32(result) else None
