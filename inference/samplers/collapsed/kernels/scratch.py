"""Allocate the kernels' arrays: on cache lines of their own, or on a compiled function's stack."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import typeof, types
from numba.core import cgutils
from numba.extending import intrinsic

from crosstopic.inference.kernels.compiling import Array
from crosstopic.inference.kernels.vectors import BLOCK
from crosstopic.inference.samplers.collapsed.kernels.arrays import CHOICE, LABEL, RESPONSE, Work

_CACHE_LINE = 64


def aligned(shape: Sequence[int], dtype: Any) -> Array:
    """Return zeros on cache lines of their own, so that no load is split and no thread collides."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 3 * _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, _CACHE_LINE + -memory.ctypes.data % _CACHE_LINE)


def empty_work(
    chains: int, width: int, branches: int = 1, paths: int = 1, classes: int = 1
) -> Work:
    """Make room for the most ``branches`` that a language has, and ``paths`` that a word has."""
    candidates = paths * width
    return Work(
        group_counts=aligned((chains, width), np.int32),
        group_prior=aligned((chains, width), np.float32),
        language_counts=aligned((chains, width), np.int32),
        language_prior=aligned((chains,), np.float32),
        tilt=aligned((chains, width), np.float32),
        response=aligned((chains,), RESPONSE),
        label=aligned((chains,), LABEL),
        class_totals=aligned((chains, classes), np.float64),
        coefficients=aligned((chains, branches, width), np.float32),
        own_coefficients=aligned((chains, width), np.float32),
        coefficient_sums=aligned((chains, branches), np.float64),
        word_prior=aligned((chains,), np.float32),
        weights=aligned((chains, candidates), np.float32),
        path_sums=aligned((paths + 1, width), np.float32),
        lane_bounds=aligned((chains, 2 * BLOCK), np.float32),
        point=aligned((chains,), np.float32),
        block_slots=aligned((chains, candidates // BLOCK), np.uint32),
        block_paths=aligned((chains, candidates // BLOCK), np.uint32),
        choice=aligned((chains,), CHOICE),
        hole=(np.arange(2 * width) != width).astype(np.float32),
    )


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def work_on_stack(_: Any, chains: Any, width: Any) -> Any:
    """Return `empty_work` of two constants on the stack, where no array needs a register."""
    work = empty_work(chains.literal_value, width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, _: Any) -> Any:
        arrays = [_copy_to_stack(context, builder, array) for array in work]
        return context.make_tuple(builder, signature.return_type, arrays)

    return typeof(work)(chains, width), emit


def _copy_to_stack(context: Any, builder: Any, array: Array) -> Any:
    def constants(*numbers: int) -> list[Any]:
        return [context.get_constant(types.intp, number) for number in numbers]

    memory = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(8), array.nbytes))
    memory.align = _CACHE_LINE
    content = context.insert_const_bytes(builder.module, array.tobytes())
    cgutils.raw_memcpy(builder, memory, content, *constants(array.nbytes), 1)
    copy = context.make_array(typeof(array))(context, builder)
    context.populate_array(
        copy,
        data=builder.bitcast(memory, copy.data.type),
        shape=constants(*array.shape),
        strides=constants(*array.strides),
        itemsize=array.itemsize,
        meminfo=None,
    )
    return copy._getvalue()
