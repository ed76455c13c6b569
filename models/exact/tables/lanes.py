"""The innermost loop of the convolution, in explicit vectors, since lines are too short for LLVM's own."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 32
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


def padded(shape: tuple[int, int], value: float) -> np.ndarray:
    """A table of one value, followed in memory by the spare entries that `add_lines` may touch."""
    size = shape[0] * shape[1]
    return (np.full(size + LANES, value) if value else np.zeros(size + LANES))[:size].reshape(shape)


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


def _add_lines(
    _: Any, target: Any, at: Any, count: Any, source: Any, offset: Any, starts: Any, scales: Any, terms: Any
) -> Any:
    """target[at + i] += Σ_t scales[t] source[starts[t] + offset + i], for i < min(count, LANES), t < terms.

    Both tables come from `padded` and are indexed flat. Lanes past `count` are read and left as they were.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, at, count, source, offset, starts, scales, terms = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )

        def address(table: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(table, [index]), _VECTOR.as_pointer())

        total = cgutils.alloca_once(builder, _VECTOR)
        builder.store(_VECTOR(None), total)
        with cgutils.for_range(builder, terms) as loop:
            start, scale = (builder.load(builder.gep(array, [loop.index])) for array in (starts, scales))
            line = builder.load(address(source, builder.add(start, offset)), align=8)
            term = builder.fmul(line, _splat(builder, scale), flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        limit = _splat(builder, builder.sitofp(count, ir.DoubleType()))
        inside = builder.fcmp_ordered("<", _VECTOR([*map(float, range(LANES))]), limit)
        old = builder.load(address(target, at), align=8)
        new = builder.select(inside, builder.fadd(old, builder.load(total)), old)
        builder.store(new, address(target, at), align=8)

    index = types.intp
    return types.void(target, index, index, source, index, starts, scales, index), generate


add_lines: Any = intrinsic(_add_lines)
