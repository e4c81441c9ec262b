"""Operations on 64-bit integers that Python has no operator for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mrmc.native.jit import intrinsic

# Casts for kernels. An unsigned index spares the check for a negative one, which slows a tight loop.
signed: Callable[[Any], Any] = np.int64
unsigned: Callable[[Any], Any] = np.uint64
# Multiplying by this odd number spreads a word's bits over its top ones, which then serve as a hash.
MIXER = unsigned(0x9E3779B97F4A7C15)


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def bit_length(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), build
