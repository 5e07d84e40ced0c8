"""Gives a tape's tensors their buffers, reusing each as soon as its values are no longer needed."""

from array import array

from chipfit.engine.tape import Count, Product, Tape, Tensor, network
from chipfit.memory import HAS_SMALL_HEAP, item_size, shortage, zeros
from chipfit.runtime.checks import LARGEST, expect, whole

# A life is the first and the last step that need some values, and then their block.
_FIRST = 0
_LAST = 1
_BLOCK = 2


class Layout:
    """Blocks are arrays of their own, so each starts 16-aligned; and they end on a multiple of 16 bytes.

    `kept` tensors hold their values to the end. Programs that never run at once can share a `pool`.
    """

    def __init__(self, tape: Tape, kept: tuple | list = (), pool: dict[tuple, array] | None = None) -> None:
        self.steps = tape.steps
        tensors, owners = _lives(tape.steps), []
        for tensor in kept:
            if tensor.base.life:
                tensor.base.life[_LAST] = len(tape.steps)
        for tensor in tensors:
            over = tensor.over
            taken = (
                over is not None
                and over.typecode == tensor.typecode
                and tensor.size <= over.size
                and over.life
            )
            if taken and taken[_LAST] == tensor.life[_FIRST]:
                # A tensor that takes over another's buffer just prolongs its life.
                taken[_LAST] = tensor.life[_LAST]
                tensor.life = taken
            else:
                owners.append((-tensor.size, len(owners), tensor))
        # Largest first, so that a block is as large as its first tenant.
        owners.sort()
        schedules, blocks = {}, []
        for _, _, tensor in owners:
            _assign_block(tensor, schedules.setdefault(tensor.typecode, []), blocks)
        _allocate(blocks, {} if pool is None else pool)
        for tensor in tensors:
            tensor.buffer = tensor.life[_BLOCK].buffer

    def link(self, first: int = 0, end: int | None = None, counts: list | None = None) -> list[tuple]:
        """The kernel calls of these steps, on real buffers.

        `counts` gets each Count's call, place and value, flat: many small tuples would split the heap's gaps.
        """
        steps, calls, is_fused = self.steps, [], False
        end = len(steps) if end is None else end
        for time in range(first, end):
            # The tape is used up on the way, as this is when the heap is fullest.
            step, steps[time] = steps[time], ()
            if is_fused:
                is_fused = False
            elif isinstance(step, Product):
                is_fused = time + 1 < end and _rectifies(steps[time + 1], step.y)
                calls += calls_of(step, is_fused)
            else:
                calls.append(step)
        # Looking up a built-in costs as much as all else that an argument needs.
        is_a, marked = isinstance, (Tensor, Count)
        for index, call in enumerate(calls):
            calls[index] = linked = list(call)
            place = -1
            for x in call:
                place += 1
                if is_a(x, marked):
                    if not is_a(x, Count):
                        linked[place] = buffer = x.base.buffer
                        if x.size > len(buffer):
                            expect(False, "size", len(buffer), x.size)
                    else:
                        linked[place] = x.value
                        if counts is not None:
                            counts += (index, place, x.value)
        return calls


def tensors_in(step: Product | tuple) -> list[Tensor]:
    if isinstance(step, Product):
        return [view[0] for view in step.views]
    return [x.base for x in step if isinstance(x, Tensor)]


def _lives(steps: list) -> list[Tensor]:
    """The tensors that are computed, in that order, each with its life."""
    tensors = []
    for time, step in enumerate(steps):
        for tensor in tensors_in(step):
            if tensor.buffer is None:
                if tensor.life is None:
                    tensor.life = [time, time, None]
                    tensors.append(tensor)
                tensor.life[_LAST] = time
    return tensors


class _Block:
    """`schedule` has a bit for each step that needs it. `place` is its number among those of its type."""

    buffer: array
    schedule = 0

    def __init__(self, first: Tensor, place: int) -> None:
        self.typecode, self.place = first.typecode, place
        self.size = first.size + -first.size % (16 // item_size(first.typecode))


def _assign_block(tensor: Tensor, of_its_type: list[_Block], blocks: list[_Block]) -> None:
    """Finds the first block that is free all its life, or adds one to both lists."""
    life = tensor.life
    needed = (2 << life[_LAST]) - (1 << life[_FIRST])
    for block in of_its_type:
        if not block.schedule & needed:
            break
    else:
        block = _Block(tensor, len(of_its_type))
        of_its_type.append(block)
        blocks.append(block)
    block.schedule |= needed
    life[_BLOCK] = block


def _allocate(blocks: list[_Block], pool: dict[tuple, array]) -> None:
    for done, block in enumerate(blocks):
        key = (block.typecode, block.place)
        if len(pool.get(key, "")) < block.size:
            try:
                pool[key] = zeros(block.size, block.typecode)
            except MemoryError:
                needed = sum([rest.size * item_size(rest.typecode) for rest in blocks[done:]])
                raise shortage(needed, "Use a smaller model") from None
        block.buffer = pool[key]


def _rectifies(step: Product | tuple, x: Tensor) -> bool:
    """Whether a step is a ReLU of x in place, which the product that makes x can then do by the way."""
    return type(step) is tuple and step[0] == network.relu and step[2].base is x and step[1].life is x.life


# An axis is its size; its stride in y, a, b and start; and whether it runs over the batch.
_SIZE = 0
_Y = 1
_A = 2
_B = 3
_START = 4
_IS_BATCH = 5
_NO_AXIS = (1, 0, 0, 0, 0, False)
_NO_LOOPS = array("i", (0,))


def calls_of(product: Product, rectify: bool = False) -> list[tuple]:
    """Its kernel calls, on the tensors' buffers. `rectify` adds a ReLU of the result."""
    axes = _axes(product)
    depth = _take(axes, _Y, _NO_AXIS)
    if _tiles(axes) == product.y.size or (product.views[0] is product.views[3] and not rectify):
        return _calls(product.views, axes, depth, int(rectify))
    from chipfit.engine.passes import adding_up

    return adding_up(product, rectify, calls_of)


def _axes(product: Product) -> list[tuple]:
    """Those longer than 1, longest first. Machine code checks no index, so bounds are checked here."""
    sizes, views, batch_axis = product.sizes, product.views, product.batch_axis
    for tensor, last, strides in views:
        signs = last
        for name in strides:
            last += (sizes[name] - 1) * strides[name]
            signs |= strides[name]
        if signs < 0 or last >= tensor.size or tensor.size > len(tensor.buffer) or tensor.typecode != "f":
            expect(False, "view", f"floats at indices 0 to {tensor.size - 1}", last)
    y, a, b, start = views[0][2].get, views[1][2].get, views[2][2].get, views[3][2].get
    axes = []
    for name in sizes:
        size = sizes[name]
        if size != 1:
            if type(size) is not int or not 0 < size <= LARGEST:
                whole(name, size)
            axes.append((size, y(name, 0), a(name, 0), b(name, 0), start(name, 0), name == batch_axis))
    # Of two that are as long, the one with shorter strides keeps within fewer lines of the cache.
    axes.sort(key=lambda axis: (-axis[_SIZE], axis))
    return axes


def _calls(views: tuple, axes: list[tuple], depth: tuple, rectify: int) -> list[tuple]:
    columns = _take(axes, _A, _NO_AXIS)
    rows = _take(axes, _B, columns)
    y, a, b, start = [memoryview(x.buffer)[offset:] if offset else x.buffer for x, offset, _ in views]
    in_a, in_b = _A, _B
    # The kernel's tiles are wide, so the longer side makes the columns.
    if rows[_SIZE] > columns[_SIZE]:
        rows, columns, in_a, in_b, a, b = columns, rows, _B, _A, b, a
    loops, passes, operands = _NO_LOOPS, 1, (_Y, in_a, in_b, _START)
    if axes:
        from chipfit.engine.passes import loops_of

        loops, passes = loops_of(axes, operands)
    height, width, length = [Count(x[_SIZE]) if x[_IS_BATCH] else x[_SIZE] for x in (rows, columns, depth)]
    call = (
        network.product, y, a, b, start, loops, passes, height, width, length,
        rows[_Y], columns[_Y], rows[in_a], depth[in_a], columns[in_b], depth[in_b],
        rows[_START], columns[_START], rectify,
    )  # fmt: skip
    # A lone row reads nothing twice, and small factors stay in the cache as they are.
    floats = len(a) + len(b) if axes else (rows[_SIZE] + columns[_SIZE]) * depth[_SIZE]
    if floats > 6144 and rows[_SIZE] > 2 and not HAS_SMALL_HEAP:
        from chipfit.engine.passes import in_blocks

        if not any([view[0].is_uncut for view in views]):
            return in_blocks(call, (rows, columns, depth), axes, operands)
    return [call]


def _take(axes: list[tuple], still: int, beside: tuple) -> tuple:
    """Removes the longest axis along which one operand stands still, and y does not meet itself."""
    for axis in axes:
        if axis[still] == 0 and (still == _Y or (axis[_Y] and not _overlap(axis, beside))):
            axes.remove(axis)
            return axis
    return _NO_AXIS


def _overlap(one: tuple, other: tuple) -> bool:
    return one[_SIZE] * one[_Y] > other[_Y] and other[_SIZE] * other[_Y] > one[_Y]


def _tiles(axes: list[tuple]) -> int:
    """How many values of y these axes reach, if they leave no gap and reach none twice; else 0."""
    reached = 1
    for stride, size in sorted([(axis[_Y], axis[_SIZE]) for axis in axes]):
        if stride != reached:
            return 0
        reached *= size
    return reached
