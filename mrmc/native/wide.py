"""Signed 128-bit integers, as pairs (high, low) of int64. Arithmetic wraps round."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from mrmc.native.jit import inner, intrinsic
from mrmc.native.words import signed

Wide = tuple[int, int]
PAIR = types.UniTuple(types.int64, 2)
WORD, DOUBLE_WORD = ir.IntType(64), ir.IntType(128)


def _operation(name: str) -> Callable[[Wide, Wide], Wide]:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def joined(pair: Any) -> Any:
            high, low = (builder.zext(builder.extract_value(pair, half), DOUBLE_WORD) for half in range(2))
            return builder.or_(builder.shl(high, DOUBLE_WORD(64)), low)

        result = getattr(builder, name)(*map(joined, args))
        halves = builder.lshr(result, DOUBLE_WORD(64)), result
        return context.make_tuple(builder, PAIR, [builder.trunc(half, WORD) for half in halves])

    def operation(_: Any, left: Any, right: Any) -> Any:
        return PAIR(PAIR, PAIR), build

    return intrinsic(operation)


add, subtract, multiply = map(_operation, ("add", "sub", "mul"))


@inner
def of(number: int) -> Wide:
    return signed(number) >> 63, signed(number)


@inner
def sign(number: Wide) -> int:
    return -1 if number[0] < 0 else int(number[0] != 0 or number[1] != 0)


@inner
def approximately(number: Wide) -> float:
    return (number[0] + (number[1] < 0)) * 2.0**64 + number[1]
