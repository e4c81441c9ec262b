"""SIMD vectors of 32 bytes of unsigned integers, for loops whose state must stay in registers.

Each function is one portable LLVM operation. `load` and `store` take a flat position in a contiguous
array and check nothing, so the array needs `WIDTH` bytes of room from there.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from mrmc.native.jit import intrinsic

WIDTH = 32
# LLVM spreads a longer vector over as many registers as the processor needs.
LONG_WIDTH = 4 * WIDTH


def aligned_zeros(*shape: int) -> np.ndarray:
    """Of 64-bit words, placed so that no vector straddles more cache lines than it must."""
    room = np.zeros(math.prod(shape) + LONG_WIDTH // 8, np.int64)
    return room[-room.ctypes.data % LONG_WIDTH // 8 :][: math.prod(shape)].reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype = dtype
        self.count = 8 * width // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.count))


def _address(context: Any, builder: Any, array: Any, args: Any, pointee: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), pointee.as_pointer())


def _loader(width: int) -> Any:
    def load(_: Any, array: Any, position: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(_address(context, builder, array, args, vector), align=1)

        return Vector(array.dtype, width)(array, types.intp), build

    return intrinsic(load)


load, load_long = _loader(WIDTH), _loader(LONG_WIDTH)


@intrinsic
def load_word(_: Any, array: Any, position: Any) -> Any:
    """The eight bytes at a position, as one little-endian integer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, ir.IntType(64)), align=1)

    return types.uint64(array, types.intp), build


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, flag = _address(context, builder, array, args, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        to_read, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, to_read, keep_close, is_data]
        )

    return types.void(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args, args[2].type), align=1)

    return types.void(array, types.intp, vector), build


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every element, in the element type of the array or vector `like`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), None)
        first = builder.insert_element(empty, args[1], ir.IntType(32)(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), empty.type.count)(None))

    return (like if isinstance(like, Vector) else Vector(like.dtype))(like, like.dtype), build


@intrinsic
def count(_: Any, like: Any) -> Any:
    """The number of elements, as a constant."""
    return types.int64(like), lambda *_: ir.IntType(64)(Vector(like.dtype).count)


@intrinsic
def reverse(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = ir.VectorType(ir.IntType(32), vector.count)(list(reversed(range(vector.count))))
        return builder.shuffle_vector(args[0], args[0], order)

    return vector(vector), build


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """An integer with bit i set where element i of a comparison holds."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_signed("<", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), build


@intrinsic
def mask(_: Any, like: Any, flags: Any) -> Any:
    """The inverse of `bits`: all ones in element i where bit i is set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(
            builder.trunc(args[1], ir.IntType(like.count)), ir.VectorType(ir.IntType(1), like.count)
        )
        return builder.sext(flags, args[0].type)

    return like(like, types.uint64), build


@intrinsic
def count_by_byte(_: Any, vector: Any) -> Any:
    """Each byte replaced by the number of its bits that are set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        as_bytes = ir.VectorType(ir.IntType(8), vector.count * vector.dtype.bitwidth // 8)
        kind = ir.FunctionType(as_bytes, [as_bytes])
        count = builder.module.declare_intrinsic(f"llvm.ctpop.v{as_bytes.count}i8", fnty=kind)
        return builder.bitcast(builder.call(count, [builder.bitcast(args[0], as_bytes)]), args[0].type)

    return vector(vector), build


def _elementwise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def elementwise(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda context, builder, signature, args: operation(builder, *args)

    return intrinsic(elementwise)


add = _elementwise(lambda builder, a, b: builder.add(a, b))
subtract = _elementwise(lambda builder, a, b: builder.sub(a, b))
and_ = _elementwise(lambda builder, a, b: builder.and_(a, b))
or_ = _elementwise(lambda builder, a, b: builder.or_(a, b))
xor = _elementwise(lambda builder, a, b: builder.xor(a, b))
and_not = _elementwise(lambda builder, a, b: builder.and_(a, builder.not_(b)))
nor = _elementwise(lambda builder, a, b: builder.not_(builder.or_(a, b)))
shift_right = _elementwise(lambda builder, a, b: builder.lshr(a, b))
minimum = _elementwise(lambda builder, a, b: builder.select(builder.icmp_unsigned("<", a, b), a, b))
maximum = _elementwise(lambda builder, a, b: builder.select(builder.icmp_unsigned(">", a, b), a, b))
# All ones in the elements where the comparison holds, zero in the others.
equal = _elementwise(lambda builder, a, b: builder.sext(builder.icmp_unsigned("==", a, b), a.type))
at_most = _elementwise(lambda builder, a, b: builder.sext(builder.icmp_unsigned("<=", a, b), a.type))
# By how much a passes b, or zero.
excess = _elementwise(lambda builder, a, b: builder.sub(builder.select(builder.icmp_unsigned(">", a, b), a, b), b))
