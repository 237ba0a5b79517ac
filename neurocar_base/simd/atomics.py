"""Integers that several threads read and write. Each operation is whole, and all threads see them in one order."""

from typing import Any

from numba import types
from numba.extending import intrinsic

_ORDER = "seq_cst"


@intrinsic
def atomic_load(_typing: Any, pointer: Any, index: Any) -> Any:
    """Return `pointer[index]`, read anew each time."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.gep(args[0], [args[1]]), _ORDER, 8)

    return types.int64(pointer, types.int64), emit


@intrinsic
def atomic_add(_typing: Any, pointer: Any, index: Any, amount: Any) -> Any:
    """Add to `pointer[index]`, and return what it was before."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", builder.gep(args[0], [args[1]]), args[2], _ORDER)

    return types.int64(pointer, types.int64, types.int64), emit


@intrinsic
def atomic_replace(_typing: Any, pointer: Any, index: Any, old: Any, new: Any) -> Any:
    """Set `pointer[index]` to `new` if it is `old`, and say whether it was."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(builder.gep(args[0], [args[1]]), args[2], args[3], _ORDER), 1)

    return types.boolean(pointer, types.int64, types.int64, types.int64), emit
