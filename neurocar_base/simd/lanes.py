"""Sixteen numbers as one Numba value, with ordinary arithmetic.

LLVM lowers each operation to whatever vector unit the processor has. Every lane runs the same instructions,
with no fast-math, so a lane's result does not depend on its position or on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

WIDTH = 16
ALL_LANES = (1 << WIDTH) - 1
Lanes: TypeAlias = Any
Mask: TypeAlias = Any

_INDEX = ir.IntType(32)
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}
_ELEMENTS = {
    types.float32: (ir.FloatType(), "f32"),
    types.float64: (ir.DoubleType(), "f64"),
    types.int32: (_INDEX, "i32"),
    types.uint8: (ir.IntType(8), "i8"),
    types.boolean: (ir.IntType(1), "i1"),
}


class LanesType(types.Type):
    """Numba's type of sixteen values of `dtype`. Booleans make a mask."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, _vector(lanes.dtype))


_MASK = LanesType(types.boolean)


def _vector(dtype: Any) -> Any:
    return ir.VectorType(_ELEMENTS[dtype][0], WIDTH)


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    order = list(order)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _maths(builder: Any, name: str, dtype: Any, *args: Any) -> Any:
    return _llvm(builder, f"llvm.{name}.v{WIDTH}{_ELEMENTS[dtype][1]}", _vector(dtype), *args)


def _spread(context: Any, builder: Any, value: Any, given: Any, dtype: Any) -> Any:
    """Emit `value` as lanes of `dtype`: a scalar is converted and repeated."""
    if isinstance(given, LanesType):
        return value
    empty = ir.Constant(_vector(dtype), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, dtype), _INDEX(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


@lower_cast(types.Number, LanesType)
def _assign_scalar(context: Any, builder: Any, given: Any, lanes: LanesType, value: Any) -> Any:
    return _spread(context, builder, value, given, lanes.dtype)


def _shared_dtype(args: Any) -> Any:
    dtypes = {arg.dtype for arg in args if isinstance(arg, LanesType)}
    return dtypes.pop() if len(dtypes) == 1 else None


def _elementwise(function: Any, arity: int, emit: Callable[..., Any], result: Any = None) -> None:
    """Teach Numba `function` on lanes of one dtype; scalar operands take that dtype."""

    def typed(*args: Any) -> Any:
        dtype = _shared_dtype(args)
        return None if dtype is None else result or LanesType(dtype)

    typers = {1: lambda a: typed(a), 2: lambda a, b: typed(a, b), 3: lambda a, b, c: typed(a, b, c)}
    type_callable(function)(lambda _context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        dtype = _shared_dtype(signature.args)
        values = [_spread(context, builder, *pair, dtype) for pair in zip(args, signature.args, strict=True)]
        return emit(builder, dtype, *values)

    for scalars in range(arity):
        lower_builtin(function, *[types.Number] * scalars, LanesType, *[types.Any] * (arity - scalars - 1))(lower)


def _compiled_only(name: str, arity: int, emit: Callable[..., Any], result: Any = None) -> Callable[..., Lanes]:
    def function(*_args: Lanes) -> Lanes:
        raise TypeError(f"{name} runs only in compiled code")

    function.__doc__ = f"`{name}`, lane by lane, in compiled code."
    _elementwise(function, arity, emit, result)
    return function


def _instruction(on_floats: Callable[..., Any], on_integers: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, *args: Any) -> Any:
        return (on_floats if isinstance(dtype, types.Float) else on_integers)(builder, *args)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, _dtype, a, b: builder.fcmp_ordered(symbol, a, b)


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, _dtype, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _neighbours(builder: Any, _dtype: Any, values: Any) -> Any:
    """In each half, every lane gets the next one's value; the last gets the one before it."""
    half = WIDTH // 2
    return _shuffle(builder, values, values, [lane + (1 if (lane + 1) % half else -1) for lane in range(WIDTH)])


def _larger_bits(builder: Any, _dtype: Any, first: Any, second: Any) -> Any:
    """The larger of two float32 of which one is not negative. As integers they order alike, and sooner."""
    integers = [builder.bitcast(value, _vector(types.int32)) for value in (first, second)]
    return builder.bitcast(_maths(builder, "smax", types.int32, *integers), first.type)


def _signs_differ(builder: Any, _dtype: Any, first: Any, second: Any) -> Any:
    """Where two float32 differ in their sign bit."""
    integers = _vector(types.int32)
    either = builder.xor(builder.bitcast(first, integers), builder.bitcast(second, integers))
    return builder.icmp_signed("<", either, integers([0] * WIDTH))


def _library(name: str) -> Callable[..., Any]:
    return lambda builder, dtype, *args: _maths(builder, name, dtype, *args)


_elementwise(operator.add, 2, _instruction(ir.IRBuilder.fadd, ir.IRBuilder.add))
_elementwise(operator.sub, 2, _instruction(ir.IRBuilder.fsub, ir.IRBuilder.sub))
_elementwise(operator.mul, 2, _instruction(ir.IRBuilder.fmul, ir.IRBuilder.mul))
_elementwise(operator.truediv, 2, _instruction(ir.IRBuilder.fdiv, ir.IRBuilder.sdiv))
_elementwise(operator.and_, 2, _instruction(ir.IRBuilder.and_, ir.IRBuilder.and_))
_elementwise(operator.or_, 2, _instruction(ir.IRBuilder.or_, ir.IRBuilder.or_))
_elementwise(operator.neg, 1, _instruction(ir.IRBuilder.fneg, ir.IRBuilder.neg))
_elementwise(operator.invert, 1, lambda builder, dtype, a: builder.xor(a, _vector(dtype)([1] * WIDTH)))
_elementwise(abs, 1, _library("fabs"))
for _operator, _symbol in _COMPARISONS.items():
    _elementwise(_operator, 2, _comparison(_symbol), _MASK)

# `minimum` and `maximum` give their second operand where either is NaN.
minimum = _compiled_only("minimum", 2, _extreme("<"))
maximum = _compiled_only("maximum", 2, _extreme(">"))
neighbours = _compiled_only("neighbours", 1, _neighbours)
larger_positive = _compiled_only("larger_positive", 2, _larger_bits)
signs_differ = _compiled_only("signs_differ", 2, _signs_differ, _MASK)
sqrt = _compiled_only("sqrt", 1, _library("sqrt"))
floor = _compiled_only("floor", 1, _library("floor"))
fma = _compiled_only("fma", 3, _library("fmuladd"))


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Return `chosen` where the mask is set, and `otherwise` elsewhere. Two scalars give the first one's type."""
    dtype = _shared_dtype((chosen, otherwise)) or chosen

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_spread(context, builder, args[i], signature.args[i], dtype) for i in (1, 2))
        return builder.select(args[0], a, b)

    return LanesType(dtype)(mask, chosen, otherwise), emit


@intrinsic
def splat(_typing: Any, value: Any) -> Any:
    """Return the scalar in every lane."""
    return LanesType(value)(value), lambda context, builder, _, args: _spread(context, builder, args[0], value, value)


@intrinsic
def convert(_typing: Any, values: Any, like: Any) -> Any:
    """Return the lanes in the float type of the scalar `like`."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        if values.dtype == like:
            return args[0]
        return (builder.fpext if like == types.float64 else builder.fptrunc)(args[0], _vector(like))

    return LanesType(like)(values, like), emit


@intrinsic
def bits(_typing: Any, mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit


def _as_mask(builder: Any, integer: Any) -> Any:
    return builder.bitcast(builder.trunc(integer, ir.IntType(WIDTH)), _vector(types.boolean))


@intrinsic
def mask_of(_typing: Any, integer: Any) -> Any:
    """Return the mask whose lanes are the set bits of an integer."""
    return _MASK(types.int64), lambda _context, builder, _, args: _as_mask(builder, args[0])


@intrinsic
def count_bits(_typing: Any, integer: Any) -> Any:
    """Return the number of set bits in an integer."""
    return types.int64(types.int64), lambda _context, builder, _, args: builder.ctpop(args[0])


def _address(builder: Any, pointer: Any, index: Any, dtype: Any, count: int = WIDTH) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), ir.VectorType(_ELEMENTS[dtype][0], count).as_pointer())


@intrinsic
def load(_typing: Any, pointer: Any, index: Any) -> Any:
    """Read sixteen consecutive items."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(builder, args[0], args[1], pointer.dtype), align=1)

    return LanesType(pointer.dtype)(pointer, types.int64), emit


@intrinsic
def load_halves(_typing: Any, pointer: Any, index: Any, other: Any, other_index: Any) -> Any:
    """Read eight consecutive items from one place, and then eight from the other."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        places = (_address(builder, base, at, pointer.dtype, WIDTH // 2) for base, at in (args[:2], args[2:]))
        low, high = (builder.load(place, align=1) for place in places)
        return _shuffle(builder, low, high, range(WIDTH))

    return LanesType(pointer.dtype)(pointer, types.int64, other, types.int64), emit


@intrinsic
def store(_typing: Any, pointer: Any, index: Any, values: Any, count: Any) -> Any:
    """Write the first `count` lanes (all, if it is more). A mask is written as bytes of 0 and 1."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        base, start, data, wanted = args
        if values == _MASK:
            data = builder.zext(data, _vector(pointer.dtype))
        address = _address(builder, base, start, pointer.dtype)
        one, width = wanted.type(1), wanted.type(WIDTH)
        # Without AVX-512 a masked store is slow, and one of bytes goes lane by lane.
        with builder.if_else(builder.icmp_signed(">=", wanted, width), likely=True) as (whole, part):
            with whole:
                builder.store(data, address, align=1)
            with part:
                mask = _as_mask(builder, builder.sub(builder.shl(one, wanted), one))
                name = f"llvm.masked.store.v{WIDTH}{_ELEMENTS[pointer.dtype][1]}.p0"
                _llvm(builder, name, ir.VoidType(), data, address, _INDEX(1), mask)

    return types.void(pointer, types.int64, values, types.int64), emit


@intrinsic
def integer_bits(_typing: Any, values: Any) -> Any:
    """Return doubles whose bits are these whole numbers, from 0 up to 2^52, as int64."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.bitcast(_as_integers(builder, args[0]), args[0].type)

    return values(values), emit


def _as_integers(builder: Any, values: Any) -> Any:
    """Emit whole doubles as int64. Only AVX-512 has an instruction for it."""
    integers = ir.VectorType(ir.IntType(64), WIDTH)
    shift = values.type([2.0**52] * WIDTH)  # adding it puts the number in the lowest bits
    return builder.xor(builder.bitcast(builder.fadd(values, shift), integers), builder.bitcast(shift, integers))


@intrinsic
def store_whole(_typing: Any, pointer: Any, index: Any, values: Any) -> Any:
    """Write doubles that are whole numbers, from 0 up to 2^52, as int64."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        whole = _as_integers(builder, args[2])
        builder.store(whole, builder.bitcast(builder.gep(args[0], [args[1]]), whole.type.as_pointer()), align=1)

    return types.void(pointer, types.int64, values), emit


@intrinsic
def unzip(_typing: Any, first: Any, second: Any) -> Any:
    """Take two vectors as 32 items in a row, and return the even items and the odd ones."""
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        halves = [_shuffle(builder, args[0], args[1], range(start, 2 * WIDTH, 2)) for start in (0, 1)]
        return context.make_tuple(builder, result, halves)

    return result(first, second), emit


@intrinsic(prefer_literal=True)
def exchange(_typing: Any, first: Any, second: Any, size: Any) -> Any:
    """In blocks of a constant `size`, swap the odd blocks of `first` with the even ones of `second`.

    Transposing by such steps needs the fewest shuffles, above all where vectors are short.
    """
    result = types.UniTuple(first, 2)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        block = size.literal_value
        evens = [lane + WIDTH - block if lane & block else lane for lane in range(WIDTH)]
        orders = evens, [lane + block for lane in evens]
        return context.make_tuple(builder, result, [_shuffle(builder, args[0], args[1], order) for order in orders])

    return result(first, second, size), emit


@intrinsic
def load_flags(_typing: Any, pointer: Any, index: Any) -> Any:
    """Read sixteen consecutive bytes as a mask."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = builder.load(_address(builder, args[0], args[1], types.uint8), align=1)
        return builder.icmp_unsigned("!=", data, data.type([0] * WIDTH))

    return _MASK(pointer, types.int64), emit
