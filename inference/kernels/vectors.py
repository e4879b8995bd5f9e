"""Short vectors for Numba code, in LLVM's portable vector operations.

LLVM maps them onto whatever the processor has. No operation is fused or reordered, so every
processor computes the same bits. ``+``, ``*`` and ``/`` work lane by lane on vectors of
floats, and take a number on the right.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

BLOCK = 8
"""Entries of a sparse list or a screened row that are weighed at once."""

WIDE = 16
"""Topics of any other dense row that are weighed at once. Rows are padded to whole vectors."""

ZERO = np.float32(0)
CACHE_LINE = 64

_INT = ir.IntType(32)
Operation = Callable[..., Any]


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"crosstopic.vector({dtype} x {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _operation(typer: Operation) -> Operation:
    compiled: Operation = intrinsic(prefer_literal=True)(typer)
    return compiled


def _address(context: Any, builder: Any, signature: Any, arguments: Any, at: int = 0) -> Any:
    """Point at the element that the arguments ``at`` (array) and ``at + 1`` (index) name."""
    array_type, index_types = signature.args[at : at + 2]
    array = context.make_array(array_type)(context, builder, arguments[at])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(
            cgutils.unpack_tuple(builder, arguments[at + 1]), index_types, strict=True
        )
    ]
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_INT, len(order)), order)
    )


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: _VectorType) -> Any:
    if isinstance(kind, _VectorType):
        return value
    empty = ir.Constant(context.get_value_type(vector), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), _INT(0))
    return _shuffle(builder, first, empty, [0] * vector.lanes)


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@_operation
def zeros(_: Any, lanes: Any) -> Any:
    """Return a vector of ``lanes`` float zeros."""
    vector = _VectorType(types.float32, lanes.literal_value)
    return vector(lanes), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@_operation
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Read ``lanes`` elements from the tuple ``index`` on, along the last axis."""
    vector = _VectorType(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(vector).as_pointer()
        address = builder.bitcast(_address(context, builder, signature, arguments), pointer)
        return builder.load(address, align=array.dtype.bitwidth // 8)

    return vector(array, index, lanes), emit


@_operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from the tuple ``index`` on, along the last axis."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        address = builder.bitcast(address, arguments[2].type.as_pointer())
        builder.store(arguments[2], address, align=array.dtype.bitwidth // 8)

    return types.none(array, index, vector), emit


@_operation
def gather(_: Any, array: Any, index: Any, offsets: Any, offset_index: Any, lanes: Any) -> Any:
    """Read the elements that lie ``offsets[offset_index:][:lanes]`` past ``array[index]``."""
    vector = _VectorType(array.dtype, lanes.literal_value)

    # Scalar loads beat the gather instruction, and do not stall on a store just before them.
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row = _address(context, builder, signature, arguments)
        first = _address(context, builder, signature, arguments, at=2)
        result = ir.Constant(context.get_value_type(vector), None)
        for lane in range(vector.lanes):
            # An atomic load is a plain one that LLVM does not turn into a slow lane extraction.
            size = offsets.dtype.bitwidth // 8
            offset = builder.load_atomic(builder.gep(first, [_INT(lane)]), "monotonic", size)
            offset = builder.zext(offset, ir.IntType(64))
            element = builder.load(builder.gep(row, [offset]))
            result = builder.insert_element(result, element, _INT(lane))
        return result

    return vector(array, index, offsets, offset_index, lanes), emit


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for an element's cache line ahead of its use."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.none(array, index), emit


@_operation
def opaque(_: Any, counter: Any) -> Any:
    """Return a counter unchanged, but hidden from LLVM, which would unroll or vectorise it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)])
        return builder.asm(kind, "", "=r,0", arguments, side_effect=False)

    return types.int64(types.int64), emit


@_operation
def folded_product(_: Any, left: Any, right: Any) -> Any:
    """Multiply two 64-bit numbers, and return the exclusive or of the product's two halves."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.IntType(128)
        product = builder.mul(*(builder.zext(factor, whole) for factor in arguments))
        return builder.trunc(builder.xor(product, builder.lshr(product, whole(64))), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), emit


@_operation
def floats(_: Any, counts: Any) -> Any:
    """Convert a vector of counts to single precision."""
    vector = _VectorType(types.float32, counts.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(vector))

    return vector(counts), emit


@_operation
def doubles(_: Any, singles: Any) -> Any:
    """Convert a vector of floats to double precision."""
    vector = _VectorType(types.float64, singles.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fpext(arguments[0], context.get_value_type(vector))

    return vector(singles), emit


@_operation
def less_one_at(_: Any, counts: Any, keys: Any, key: Any) -> Any:
    """Return the counts less one where ``keys == key``, and those lanes as the bits of a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        equal = builder.icmp_signed(
            "==", arguments[1], _spread(context, builder, arguments[2], key, keys)
        )
        lowered = builder.add(arguments[0], builder.sext(equal, arguments[0].type))
        return context.make_tuple(builder, signature.return_type, [lowered, _bits(builder, equal)])

    return types.Tuple([counts, types.int64])(counts, keys, key), emit


@_operation
def nonzero_lanes(_: Any, counts: Any) -> Any:
    """Return the lanes whose count is not zero, as the bits of a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(arguments[0].type, None)
        return _bits(builder, builder.icmp_signed("!=", arguments[0], zero))

    return types.int64(counts), emit


@_operation
def where_positive(_: Any, condition: Any, values: Any) -> Any:
    """Keep the values in the lanes where the floats ``condition`` exceed zero; clear the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(arguments[1].type, None)
        return builder.select(builder.fcmp_ordered(">", arguments[0], zero), arguments[1], zero)

    return values(condition, values), emit


@_operation
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while (half := sums.type.count // 2) > 0:
            low, high = (list(range(start, start + half)) for start in (0, half))
            sums = builder.fadd(
                _shuffle(builder, sums, sums, low), _shuffle(builder, sums, sums, high)
            )
        return builder.extract_element(sums, _INT(0))

    return vector.dtype(vector), emit


@_operation
def running_sum(_: Any, vector: Any) -> Any:
    """Return in each lane the sum of the lanes up to it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, zero, span = arguments[0], ir.Constant(arguments[0].type, None), 1
        while span < vector.lanes:  # every second span of lanes adds the end of the one before it
            order = [
                at - at % span - 1 if at & span else vector.lanes for at in range(vector.lanes)
            ]
            sums, span = builder.fadd(sums, _shuffle(builder, sums, zero, order)), 2 * span
        return sums

    return vector(vector), emit


@_operation
def lane(_: Any, vector: Any, position: Any) -> Any:
    """Return one lane of a vector."""
    return vector.dtype(vector, position), lambda _, builder, __, pair: builder.extract_element(
        *pair
    )


@_operation
def count_up_to(_: Any, vector: Any, limit: Any) -> Any:
    """Count the lanes that do not exceed ``limit``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = _spread(context, builder, arguments[1], limit, vector)
        return builder.ctpop(_bits(builder, builder.fcmp_ordered("<=", arguments[0], limits)))

    return types.int64(vector, limit), emit


@_operation
def count_if_up_to(_: Any, counts: Any, values: Any, limits: Any) -> Any:
    """Add 1 to the floats ``counts`` in the lanes whose value does not exceed their limit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        raised = builder.fadd(arguments[0], ir.Constant(arguments[0].type, [1.0] * counts.lanes))
        return builder.select(builder.fcmp_ordered("<=", *arguments[1:]), raised, arguments[0])

    return counts(counts, values, limits), emit


def _define_arithmetic(symbol: Operation, instruction: str) -> None:
    @_operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            other = _spread(context, builder, arguments[1], right, left)
            return getattr(builder, instruction)(arguments[0], other)

        return left(left, right), emit

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    def choose(left: Any, right: Any) -> Operation | None:
        return implementation if isinstance(left, _VectorType) else None

    overload(symbol, jit_options={"forceinline": True})(choose)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


def aligned(shape: Sequence[int], dtype: Any) -> NDArray[Any]:
    """Return zeros on cache lines of their own, so that no load is split and no thread collides."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 3 * CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, CACHE_LINE + -memory.ctypes.data % CACHE_LINE)
