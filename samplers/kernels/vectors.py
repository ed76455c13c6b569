"""A cache line of floats as one value inside a kernel: sixteen of float32, or eight of float64.

These are LLVM's generic vectors, which it maps to one AVX-512 register, two of AVX2 or four of NEON.
Arrays are contiguous, an index is a number or a (row, column) pair, and none is checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument

LANES, DOUBLE_LANES = 16, 8
_INT = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: Any) -> None:
        super().__init__(name=f"{dtype}x{lanes.count}")
        self.dtype, self.lanes = dtype, lanes


extending.register_model(_Vector)(lambda dmm, kind: extending.models.PrimitiveModel(dmm, kind, kind.lanes))
_SINGLES = _Vector(types.float32, ir.VectorType(ir.FloatType(), LANES))
_DOUBLES = _Vector(types.float64, ir.VectorType(ir.DoubleType(), DOUBLE_LANES))


def _holding(dtype: Any) -> _Vector:
    return _DOUBLES if dtype == types.float64 else _SINGLES


def padded(size: Any, lanes: int = LANES) -> Any:
    """`size` rounded up to whole vectors."""
    return -(-size // lanes) * lanes


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def _index(array: Any) -> Any:
    return types.intp if array.ndim == 1 else types.UniTuple(types.intp, array.ndim)


def _address(context: Any, builder: Any, kind: Any, operands: Any, lanes: int = 0) -> Any:
    """A pointer to an array's element at an index or, with `lanes`, to the vector that starts there."""
    array, index = operands[:2]
    indices = [index] if kind.ndim == 1 else cgutils.unpack_tuple(builder, index)
    values = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, values, indices)
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(first, vector.as_pointer()) if lanes else first


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    """Pick lanes of `vector`. Those past its end are zero."""
    lanes = list(lanes)
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INT, len(lanes))(lanes))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector from `index` on. Integers, which must not be negative, become float32."""
    vector = _holding(array.dtype)

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes = builder.load(_address(context, builder, array, values, vector.lanes.count), align=1)
        if array.dtype == vector.dtype:
            return lanes
        return builder.sitofp(builder.zext(lanes, ir.VectorType(_INT, LANES)), vector.lanes)

    return vector(array, _index(array)), build


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `index` on."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values, vector.lanes.count), align=1)

    return types.void(array, _index(array), vector), build


@intrinsic
def look_up(_: Any, table: Any, offset: Any, keys: Any, index: Any) -> Any:
    """`table[offset + key]`, of float32, for the sixteen unsigned keys from `index` on."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        row = _address(context, builder, table, values)
        first = _address(context, builder, keys, values[2:])
        found = _SINGLES.lanes(None)
        for lane in range(LANES):  # scalar loads beat the gather instruction on many processors
            key = builder.zext(builder.load(builder.gep(first, [_INT(lane)])), cgutils.intp_t)
            found = builder.insert_element(found, builder.load(builder.gep(row, [key])), _INT(lane))
        return found

    return _SINGLES(table, types.intp, keys, types.intp), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One value in every lane: of float64 if it is one, and otherwise of float32."""
    vector = _holding(value)

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _shuffle(
            builder, builder.insert_element(vector.lanes(None), values[0], _INT(0)), [0] * vector.lanes.count
        )

    return vector(vector.dtype), build


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        sums = values[0]
        while half := sums.type.count // 2:
            sums = builder.fadd(*(_shuffle(builder, sums, range(i, i + half)) for i in (0, half)))
        return builder.extract_element(sums, _INT(0))

    return vector.dtype(vector), build


@intrinsic
def running_sums(_: Any, vector: Any) -> Any:
    """Each of sixteen lanes plus all lanes before it."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        sums = values[0]
        for shift in (1, 2, 4, 8):
            sums = builder.fadd(
                sums, _shuffle(builder, sums, (i - shift if i >= shift else LANES for i in range(LANES)))
            )
        return sums

    return _SINGLES(_SINGLES), build


@intrinsic
def last_lane(_: Any, vector: Any) -> Any:
    """The last of sixteen lanes."""
    last = _INT(LANES - 1)
    return types.float32(_SINGLES), lambda _, builder, __, values: builder.extract_element(values[0], last)


@intrinsic
def count_at_most(_: Any, vector: Any, limits: Any) -> Any:
    """How many of sixteen lanes do not exceed their limit."""

    def build(_: Any, builder: Any, __: Any, values: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered("<=", *values), ir.IntType(LANES))
        return builder.ctpop(builder.zext(mask, cgutils.intp_t))

    return types.intp(_SINGLES, _SINGLES), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of an element that will be needed soon."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    return types.void(array, _index(array)), build


def _lanewise(operation: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda _, builder, __, values: instruction(builder, *values)

    extending.overload(operation)(
        lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Vector) and a == b else None
    )


for _addition in (operator.add, operator.iadd):
    _lanewise(_addition, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_lanewise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_lanewise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_lanewise(operator.le, lambda build, a, b: build.uitofp(build.fcmp_ordered("<=", a, b), a.type))  # 1 or 0
