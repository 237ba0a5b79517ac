"""C-like records that Python fills in and compiled code reaches through one address.

Handing Numba one integer costs a tenth of handing it twenty arrays, and fields keep their names.
"""

import operator
from typing import Annotated, Any, ClassVar, Self, TypeAlias, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

from neurocar_base.simd.lanes import WIDTH, LanesType

# Field kinds beside `float`, `int` and a pointer to another Struct.
PerLane: TypeAlias = Annotated[Any, LanesType(types.float64)]
Floats32: TypeAlias = Annotated[Any, types.CPointer(types.float32)]
Floats64: TypeAlias = Annotated[Any, types.CPointer(types.float64)]
Ints32: TypeAlias = Annotated[Any, types.CPointer(types.int32)]
Addresses: TypeAlias = Annotated[Any, types.CPointer(types.int64)]
Words: TypeAlias = Annotated[Any, types.CPointer(types.uint64)]
Bytes: TypeAlias = Annotated[Any, types.CPointer(types.uint8)]

_BYTE_POINTER = ir.IntType(8).as_pointer()
CACHE_LINE = 64


class StructType(types.Type):
    """A pointer to a record. Indexing steps through an array of them."""

    def __init__(self, name: str, fields: dict[str, tuple[Any, int]], size: int) -> None:
        self.fields, self.size = fields, size
        super().__init__(name)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, _BYTE_POINTER)


class Struct:
    """The base of records: subclass it with annotated fields. In `dtype`, its NumPy layout, pointers are integers."""

    dtype: ClassVar[np.dtype]
    pointer: ClassVar[StructType]

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls, include_extras=True)
        kinds = {name: _numba_type(hints[name]) for name in cls.__annotations__}
        cls.dtype = np.dtype([(name, _numpy_type(kind)) for name, kind in kinds.items()])
        fields = {name: (kind, cls.dtype.fields[name][1]) for name, kind in kinds.items()}  # type: ignore[index]
        cls.pointer = StructType(cls.__name__, fields, cls.dtype.itemsize)

    def __getitem__(self, index: int) -> Self:
        raise TypeError("records are indexed only in compiled code")


def _numba_type(hint: Any) -> Any:
    if hint in (float, int):
        return types.float64 if hint is float else types.int64
    return hint.__metadata__[0] if get_origin(hint) is Annotated else hint.pointer


def _numpy_type(kind: Any) -> Any:
    if isinstance(kind, LanesType):
        return np.float64, (WIDTH,)
    return np.float64 if kind == types.float64 else np.int64


def aligned_zeros(count: int, dtype: DTypeLike) -> np.ndarray:
    """Return zeros that start on a cache line, with room after them for a whole-vector read of the last item."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + 3 * CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype)


class Records:
    """An array of records, which keeps alive the arrays that they point to."""

    def __init__(self, struct: type[Struct], count: int = 1) -> None:
        self.array = aligned_zeros(count, struct.dtype)
        self.address = self.array.ctypes.data
        self._targets: dict[tuple[int, str], np.ndarray] = {}

    def set(self, index: int = 0, /, **values: float | np.ndarray) -> Self:
        """Fill fields of record `index`. An array is stored as a pointer to it."""
        for name, value in values.items():
            if isinstance(value, np.ndarray):
                self._targets[index, name] = value
                value = value.ctypes.data
            self.array[name][index] = value
        return self


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields[name][0] if name in struct.fields else None


def _field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    kind, offset = struct.fields[name]
    return builder.bitcast(builder.gep(base, [cgutils.intp_t(offset)]), context.get_value_type(kind).as_pointer())


@lower_getattr_generic(StructType)
def _read(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    return builder.load(_field(context, builder, struct, base, name), align=8)


@lower_setattr_generic(StructType)
def _write(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    builder.store(args[1], _field(context, builder, signature.args[0], args[0], name), align=8)


@type_callable(operator.getitem)
def _type_index(_context: Any) -> Any:
    return lambda struct, index: struct if isinstance(struct, StructType) else None


@lower_builtin(operator.getitem, StructType, types.Integer)
def _index(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(args[0], [builder.mul(index, index.type(signature.args[0].size))])


@intrinsic
def lane_of(_typing: Any, struct: Any, lane: Any) -> Any:
    """Return one lane of a record of `PerLane` fields, as a record of plain floats."""
    fields = {name: (types.float64, offset) for name, (_, offset) in struct.fields.items()}

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [builder.mul(args[1], args[1].type(8))])

    return StructType(f"{struct.name}Lane", fields, 8)(struct, types.int64), emit


@intrinsic
def pointer_at(_typing: Any, kind: Any, address: Any) -> Any:
    """Return an integer address as a pointer of type `kind`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], context.get_value_type(signature.return_type))

    return kind.instance_type(kind, types.int64), emit


@intrinsic
def address_of(_typing: Any, pointer: Any) -> Any:
    """Return a pointer's address as an integer."""
    return types.int64(pointer), lambda _context, builder, _, args: builder.ptrtoint(args[0], ir.IntType(64))


@intrinsic
def advanced(_typing: Any, pointer: Any, count: Any) -> Any:
    """Return a pointer to numbers, moved on by `count` of them."""
    return pointer(pointer, types.int64), lambda _context, builder, _, args: builder.gep(args[0], [args[1]])


@intrinsic
def prefetch(_typing: Any, pointer: Any, offset: Any) -> Any:
    """Start bringing the memory `offset` bytes on into the cache. Any address is safe."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.gep(builder.bitcast(args[0], _BYTE_POINTER), [args[1]])
        hints = [cgutils.int32_t(value) for value in (0, 3, 1)]  # to read, to keep, data
        kind = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, *[cgutils.int32_t] * 3])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *hints])

    return types.void(pointer, types.int64), emit


@intrinsic
def data_of(_typing: Any, array: Any) -> Any:
    """Return a pointer to a contiguous array's items; booleans are bytes."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(types.uint8 if array.dtype == types.boolean else array.dtype)(array), emit


@intrinsic(prefer_literal=True)
def on_stack(_typing: Any, like: Any, count: Any) -> Any:
    """Return scratch space for a constant `count` of items of the type of `like`, until the caller returns."""

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(context.get_value_type(like), size=count.literal_value)
        space.align = CACHE_LINE
        return space

    return types.CPointer(like)(like, count), emit
