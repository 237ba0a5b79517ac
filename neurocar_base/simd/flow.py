"""Control flow for kernels: a loop over some of a pack's lanes, and a choice among compiled functions."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class _LaneIteratorType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("LaneIterator", types.int64)


@register_model(_LaneIteratorType)
class _LaneIteratorModel(models.PrimitiveModel):
    """A pointer to the bits that are left."""

    def __init__(self, manager: Any, iterator: _LaneIteratorType) -> None:
        super().__init__(manager, iterator, cgutils.intp_t.as_pointer())


def each_lane(lanes: int) -> Iterator[int]:
    """Yield the numbers of the set bits, lowest first: `for lane in each_lane(bits(mask))`."""
    raise TypeError("each_lane runs only in compiled code")


@type_callable(each_lane)
def _type_each_lane(_context: Any) -> Any:
    return lambda lanes: _LaneIteratorType() if isinstance(lanes, types.Integer) else None


@lower_builtin(each_lane, types.Integer)
def _first_lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.alloca_once_value(builder, context.cast(builder, args[0], signature.args[0], types.intp))


@lower_builtin("iternext", _LaneIteratorType)
@iternext_impl(RefType.UNTRACKED)
def _next_lane(_context: Any, builder: Any, _signature: Any, args: Any, result: Any) -> None:
    left = builder.load(args[0])
    any_left = builder.icmp_unsigned("!=", left, left.type(0))
    result.set_valid(any_left)
    with builder.if_then(any_left):
        result.yield_(builder.cttz(left, cgutils.true_bit))
        builder.store(builder.and_(left, builder.sub(left, left.type(1))), args[0])


def switch(cases: Callable[[], Iterable[Callable[..., Any]]]) -> Any:
    """Return a compiled function `(index, arguments)` that calls case number `index` with the tuple of arguments.

    `cases` is asked when the caller is compiled. They must all return the same type.
    """

    @intrinsic
    def call_case(typing: Any, index: Any, arguments: Any) -> Any:
        functions = [typing.resolve_value_type(case) for case in cases()]
        signatures = [typing.resolve_function_type(function, tuple(arguments), {}) for function in functions]
        returned = {signature.return_type for signature in signatures}
        if len(returned) != 1:
            raise TypeError(f"the cases of a switch must return one type, not {returned}")
        result_type = returned.pop()

        def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[1])
            result = cgutils.alloca_once(builder, context.get_value_type(result_type))
            blocks = [builder.append_basic_block("case") for _ in functions]
            after = builder.append_basic_block("after_switch")
            choice = builder.switch(args[0], blocks[0])
            for number, (block, function, signature) in enumerate(zip(blocks, functions, signatures, strict=True)):
                choice.add_case(number, block)
                builder.position_at_end(block)
                builder.store(context.get_function(function, signature)(builder, values), result)
                builder.branch(after)
            builder.position_at_end(after)
            return builder.load(result)

        return result_type(types.int64, arguments), emit

    return call_case
