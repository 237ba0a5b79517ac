"""Compiling with Numba, and keeping the result on disk only for as long as its sources are unchanged."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from neurocar_base.simd.flow import each_lane
from neurocar_base.simd.lanes import (
    ALL_LANES,
    WIDTH,
    Lanes,
    exchange,
    fma,
    load,
    load_halves,
    maximum,
    minimum,
    sqrt,
    store,
)
from neurocar_base.simd.structs import Addresses, advanced, on_stack, pointer_at

Function = TypeVar("Function", bound=Callable[..., Any])

DOUBLES = types.CPointer(types.float64)
FLOATS = types.CPointer(types.float32)
_ARCTANGENT = tuple((-1) ** k / (2 * k + 1) for k in range(10, -1, -1))
_TILE_ITEMS = WIDTH * WIDTH
_OPTIONS = {"error_model": "numpy"}
_CALLEE_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


def inlined(function: Function) -> Function:
    """Compile a piece of a kernel that is merged into its callers. Python cannot call it."""
    return numba.njit(forceinline=True, **_CALLEE_OPTIONS)(function)


def called(function: Function) -> Function:
    """Compile a piece of a kernel that runs rarely, and is kept apart. Python cannot call it."""
    return numba.njit(**_CALLEE_OPTIONS)(function)


@functools.cache
def _package_digest(folder: Path) -> str:
    """Return a digest of all sources in the outermost package around `folder`, or else in the folder itself."""
    if (folder.parent / "__init__.py").exists():
        return _package_digest(folder.parent)
    sources = folder.glob("**/[!.]*.py" if (folder / "__init__.py").exists() else "[!.]*.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]


def _cached(compiler: Callable[..., Any], function: Any, **options: Any) -> Any:
    # Numba notices edits to the function's own file only. The name decides the cache file, so digests of
    # everything that it may call (its own package, and this one) go into the name.
    folders = Path(function.__code__.co_filename).parent, Path(__file__).parent
    function.__qualname__ = "_".join([function.__name__, *map(_package_digest, folders)])
    try:
        return compiler(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # nowhere to write a cache
        return compiler(**_OPTIONS, **options)(function)


def compiled(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It may call compiled code of its own package and of `neurocar_base`."""
    return _cached(numba.njit, function, no_cfunc_wrapper=True, **options)


def per_step(function: Function) -> Function:
    """Compile a function that Python calls and that makes no arrays. Passing it one then costs no allocation."""
    return compiled(function, _nrt=False)


def unchecked(function: Function, *examples: Any) -> Function:
    """Return a `compiled` function without its test of the arguments' types, which is half of a short call's cost.

    Arrays must have the dtype, number of dimensions and layout of their examples.
    """
    dispatcher: Any = function
    return dispatcher.compile(tuple(map(numba.typeof, examples)))


def range_kernel(function: Callable[..., None]) -> Callable[[], int]:
    """Compile a function of integers on first use, and return a getter of its machine code's address.

    Callers go through the address, so a large kernel is compiled once however many entry points it has.
    Threads can share a kernel whose arguments are `(context_address, first, last)`.
    """
    signature = types.void(*[types.int64] * function.__code__.co_argcount)
    build = functools.cache(lambda: _cached(functools.partial(numba.cfunc, signature), function, _nrt=False))
    return lambda: build().address


@intrinsic
def call_kernel(_typing: Any, kernel: Any, *arguments: Any) -> Any:
    """Call the `range_kernel` at this address from compiled code. Nothing checks the number of arguments."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        values = zip(cgutils.unpack_tuple(builder, args[1]), arguments, strict=True)
        integers = [context.cast(builder, value, kind, types.int64) for value, kind in values]
        function_type = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * len(integers))
        builder.call(builder.inttoptr(args[0], function_type.as_pointer()), integers)

    return types.void(types.int64, types.StarArgTuple.from_types(arguments)), emit


@inlined
def clip(values: Lanes, low: Lanes | float, high: Lanes | float) -> Lanes:
    """Return, lane by lane, the nearest value from `low` to `high`."""
    return minimum(maximum(values, low), high)


@inlined
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Evaluate a polynomial by Horner's rule. The highest power's coefficient comes first."""
    total = fma(x, coefficients[0], coefficients[1])
    for index in range(2, len(coefficients)):
        total = fma(total, x, coefficients[index])
    return total


@inlined
def arctangent(x: Lanes) -> Lanes:
    """Return the arctangent, exact to rounding. Halving the angle thrice brings it within reach of a short series."""
    for _ in range(3):
        x = x / (1.0 + sqrt(fma(x, x, 1.0)))
    return 8.0 * x * polynomial(x * x, _ARCTANGENT)


@inlined
def _two_records(addresses: Addresses, lane: int) -> Lanes:
    return load_halves(pointer_at(DOUBLES, addresses[lane]), 0, pointer_at(DOUBLES, addresses[lane + 8]), 0)


@inlined
def gather_records(addresses: Addresses) -> tuple[Lanes, ...]:
    """Read sixteen records of eight doubles, and return each field as lanes. Shuffles beat gather instructions."""
    a, e = exchange(_two_records(addresses, 0), _two_records(addresses, 4), 4)
    b, f = exchange(_two_records(addresses, 1), _two_records(addresses, 5), 4)
    c, g = exchange(_two_records(addresses, 2), _two_records(addresses, 6), 4)
    d, h = exchange(_two_records(addresses, 3), _two_records(addresses, 7), 4)
    (a, c), (b, d), (e, g), (f, h) = exchange(a, c, 2), exchange(b, d, 2), exchange(e, g, 2), exchange(f, h, 2)
    return exchange(a, b, 1) + exchange(c, d, 1) + exchange(e, f, 1) + exchange(g, h, 1)


@inlined
def _store_pair(tile: Any, row: int, other_row: int, pair: tuple[Lanes, Lanes]) -> None:
    store(tile, row * WIDTH, pair[0], WIDTH)
    store(tile, other_row * WIDTH, pair[1], WIDTH)


@called
def transpose_tile(source: Any, stride: int, tile: Any) -> None:
    """Write sixteen rows of sixteen items, which lie `stride` apart in `source`, as the columns of `tile`."""
    for row in range(4):
        a, c = exchange(load(source, row * stride), load(source, (row + 8) * stride), 8)
        b, d = exchange(load(source, (row + 4) * stride), load(source, (row + 12) * stride), 8)
        _store_pair(tile, row, row + 4, exchange(a, b, 4))
        _store_pair(tile, row + 8, row + 12, exchange(c, d, 4))
    for row in range(0, WIDTH, 4):
        a, c = exchange(load(tile, row * WIDTH), load(tile, (row + 2) * WIDTH), 2)
        b, d = exchange(load(tile, (row + 1) * WIDTH), load(tile, (row + 3) * WIDTH), 2)
        _store_pair(tile, row, row + 1, exchange(a, b, 1))
        _store_pair(tile, row + 2, row + 3, exchange(c, d, 1))


@inlined
def transpose_into(target: Any, start: int, rows: Any, size: int, lanes: int) -> None:
    """From `size` rows with one lane an item, write the items in `lanes` as `size` consecutive values each."""
    tile, in_tiles = on_stack(rows[0], _TILE_ITEMS), size - size % WIDTH
    for row in range(0, in_tiles, WIDTH):
        transpose_tile(advanced(rows, row * WIDTH), WIDTH, tile)
        for lane in each_lane(lanes):
            store(target, start + lane * size + row, load(tile, lane * WIDTH), WIDTH)
    if lanes == ALL_LANES:
        for row in range(in_tiles, size):
            for lane in range(WIDTH):
                target[start + lane * size + row] = rows[row * WIDTH + lane]
        return
    for lane in each_lane(lanes):
        for row in range(in_tiles, size):
            target[start + lane * size + row] = rows[row * WIDTH + lane]
