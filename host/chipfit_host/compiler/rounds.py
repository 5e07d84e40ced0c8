"""Proves that the rounds of an `each` loop may run side by side. Where it cannot, they run in order.

Each index is worked out as a polynomial in the round's number and in values that the loop leaves alone.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from chipfit_host.compiler.ir import (
    Block,
    Compare,
    If,
    Loop,
    Op,
    Place,
    Repeat,
    Value,
    Var,
    assigned_in,
    operations,
)

# The coefficient of each product of unknowns.
_Polynomial = dict[tuple[Var, ...], int]
_ROUND = Var(int)


def prove(block: Block, parameters: list[Var]) -> Block:
    assignments = Counter(op.result for op in operations(block))
    return _Prover(set(parameters), {x for x, count in assignments.items() if x and count == 1}).block(
        block, _Values()
    )


def _sum(a: _Polynomial, b: _Polynomial, sign: int = 1) -> _Polynomial:
    terms = {term: a.get(term, 0) + sign * b.get(term, 0) for term in a | b}
    return {term: factor for term, factor in terms.items() if factor}


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    result: _Polynomial = {}
    for term, factor in a.items():
        result = _sum(result, {tuple(sorted(term + other, key=id)): factor * b[other] for other in b})
    return result


class _Values:
    """What each int is, at one point of the code."""

    def __init__(self, known: dict[Var, _Polynomial] | None = None) -> None:
        self.known = dict(known or {})
        # The unknowns that came up since this was made.
        self.fresh: set[Var] = set()
        self.accesses: list[tuple[Op, _Polynomial]] = []

    def of(self, value: Value | None) -> _Polynomial:
        if isinstance(value, Var):
            return self.known.get(value, {(value,): 1})
        return {(): int(value)} if value else {}

    def forget(self, variables: list[Var]) -> None:
        for variable in variables:
            self.fresh.add(unknown := Var(int))
            self.known[variable] = {(unknown,): 1}

    def is_steady(self, polynomial: _Polynomial) -> bool:
        return all(self.fresh.isdisjoint(term) for term in polynomial)

    def follow(self, node: Op | If | Repeat | Loop) -> None:
        if not isinstance(node, Op):
            for branch in (node.then, node.otherwise) if isinstance(node, If) else ():
                known = dict(self.known)
                for inner in branch:
                    self.follow(inner)
                self.known = known
            return self.forget(assigned_in([node]))
        if node.name in ("load", "store"):
            place: Place = node.args[0]
            self.accesses.append((node, _sum(self.of(place.position), self.of(place.offset))))
        if node.result and node.result.type is int:
            operands = [self.of(x) for x in node.args] if node.name in ("mov", "add", "sub", "mul") else []
            # Long polynomials prove nothing, and their products grow fast.
            if not operands or sum(map(len, operands)) > 12:
                self.forget([node.result])
            elif node.name == "mul":
                self.known[node.result] = _product(*operands)
            else:
                first, second, *_ = *operands, {}
                self.known[node.result] = _sum(first, second, -1 if node.name == "sub" else 1)


class _Prover:
    def __init__(self, parameters: set[Var], assigned_once: set[Var]) -> None:
        self.parameters = parameters
        self.assigned_once = assigned_once

    def block(self, block: Block, values: _Values) -> Block:
        result: Block = []
        for node in block:
            if isinstance(node, If):
                node.then, node.otherwise = (
                    self.block(x, _Values(values.known)) for x in (node.then, node.otherwise)
                )
            elif not isinstance(node, Op):
                inside = _Values(values.known)
                inside.forget(assigned_in(node.body))
                node.body = self.block(node.body, inside)
            result += self.each(node, values) if isinstance(node, Loop) and node.independent else [node]
            values.follow(node)
        return result

    def each(self, loop: Loop, before: _Values) -> Block:
        in_order = replace(loop, independent=False)
        if not _is_simple(loop.body):
            return [in_order]
        changed = assigned_in(loop.body)
        values = _in_a_round(loop.body, changed, before)
        by_buffer: dict[Var, list[tuple[Op, _Polynomial]]] = defaultdict(list)
        for op, index in values.accesses:
            by_buffer[op.args[0].buffer.address].append((op, index))
        steps: list[_Polynomial] = []
        for address, accesses in by_buffer.items():
            # A buffer that was chosen at run time may be any of the others.
            if address not in self.parameters:
                return [in_order]
            # Every back end keeps a lone store in order.
            if len(accesses) > 1 and any(op.name == "store" for op, _ in accesses):
                if not (step := _own_step(accesses, values)):
                    return [in_order]
                if list(step) != [()] and step not in steps:
                    steps.append(step)
        loop.starts_aligned = all(
            factor % 4 == 0
            for op, index in values.accesses
            if op.args[0].buffer.element.type is float and _step(index) == {(): 1}
            for term, factor in index.items()
            if term != (_ROUND,)
        )
        result: Block = [*self.hoisted(loop, changed), loop]
        # A step that is only known at run time may be 0, and then all rounds use one element.
        for step in steps:
            holders = (x for x in (*next(iter(step)), *before.known) if before.of(x) == step)
            if not (holder := next(holders, None)):
                return [in_order]
            result = [If(Compare("!=", holder, 0), result, [in_order])]
        return result

    def hoisted(self, loop: Loop, changed: list[Var]) -> Block:
        """Takes out the products of a constant and a float that stays the same."""
        steady: Block = [
            op
            for op in loop.body
            if isinstance(op, Op) and op.name == "mul" and op.result in self.assigned_once
            if isinstance(op.args[1], float) and op.args[0] not in changed
        ]
        loop.body = [node for node in loop.body if node not in steady]
        return steady


def _is_simple(block: Block) -> bool:
    return all(
        _is_simple(node.then + node.otherwise)
        if isinstance(node, If)
        else isinstance(node, Op) and node.name not in ("return", "call", "instruction")
        for node in block
    )


def _in_a_round(body: Block, changed: list[Var], before: _Values) -> _Values:
    """The values after any one round, and its accesses."""
    trial, values = _Values(before.known), _Values(before.known)
    trial.forget(changed)
    values.forget(changed)
    starts = dict(trial.known)
    for node in body:
        trial.follow(node)
    for variable in changed:
        step = _sum(trial.of(variable), starts[variable], -1)
        if variable.type is int and trial.is_steady(step):
            values.known[variable] = _sum(before.of(variable), _product({(_ROUND,): 1}, step))
    for node in body:
        values.follow(node)
    return values


def _step(index: _Polynomial) -> _Polynomial:
    """An index's step from one round to the next; zero if that step varies."""
    if any(term.count(_ROUND) > 1 for term in index):
        return {}
    return {tuple(x for x in term if x is not _ROUND): index[term] for term in index if _ROUND in term}


def _own_step(accesses: list[tuple[Op, _Polynomial]], values: _Values) -> _Polynomial:
    """The step of all these accesses to one buffer, if no two rounds meet unless that is 0."""
    first_op, first = accesses[0]
    step = _step(first)
    for op, index in accesses:
        apart = _sum(index, first, -1)
        are_between_steps = list(apart) == list(step) == [()] and apart[()] % step[()] != 0
        is_same_kind = op.args[0].buffer == first_op.args[0].buffer
        if not (is_same_kind and values.is_steady(index)) or (apart and not are_between_steps):
            return {}
    return step
