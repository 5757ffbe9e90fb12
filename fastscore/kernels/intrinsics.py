"""The LLVM behind the names of `lanes.py`. It is imported only when a kernel is compiled.

A function marked `@_intrinsic` gets the types of its arguments, and returns a signature and a function that generates
the code. Its docstring says what that code does, as a kernel sees it. To add one, also give it a line in `lanes.py`.
Use only LLVM's portable instructions, since kernels are built for several processors. Use only what Numba documents
for extensions, since `native/plain.py` relies on this file too.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from fastscore.kernels.lanes import LEAF, STOP_WINDOW, WIDTH

if TYPE_CHECKING:  # Numba does not promise to keep these where they are.
    from numba.core.base import BaseContext
    from numba.core.datamodel import DataModelManager
    from numba.core.datamodel.models import DataModel
    from numba.core.typing import Context, Signature

    Values: TypeAlias = Sequence[ir.Value]
    Emitter: TypeAlias = Callable[..., ir.Value]  # It adds instructions to a builder, and returns their result.
    Definition: TypeAlias = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], object]]

_DOUBLE, _BIT, _WORD, _INDEX = ir.DoubleType(), ir.IntType(1), ir.IntType(64), ir.IntType(32)
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD  # √½, as a double.
_MANTISSA_BITS = 52
_numba: Any = extending  # Its decorators carry no types.
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _numba.intrinsic


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's type for WIDTH elements in one LLVM vector."""

    def __init__(self, name: str, element: ir.Type) -> None:
        self.element = element
        super().__init__(name)


def _model(manager: DataModelManager, kind: _Vector) -> DataModel:
    return _numba.models.PrimitiveModel(manager, kind, ir.VectorType(kind.element, WIDTH))


_numba.register_model(_Vector)(_model)
_LANES, _MASK = _Vector("Lanes", _DOUBLE), _Vector("Mask", _BIT)


def _shaped_like(value: ir.Value, element: ir.Type) -> ir.Type:
    """Return the type of a vector of `element` if `value` is a vector, and otherwise `element` itself."""
    return ir.VectorType(element, WIDTH) if isinstance(value.type, ir.VectorType) else element


def _broadcast(builder: ir.IRBuilder, value: ir.Value, width: int = WIDTH) -> ir.Value:
    """Repeat a scalar in every lane. A vector is left as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, width)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, width)([0] * width))


def _llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *args: ir.Value, fast: tuple[str, ...] = ()) -> ir.Value:
    """Call one of LLVM's intrinsic functions. `fast` lists the fast-math flags of the call."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, args, fastmath=fast)


def _elementwise(name: str) -> Emitter:
    """Return an emitter for one of LLVM's intrinsic functions of floats, which takes lanes or scalars."""

    def emit(builder: ir.IRBuilder, *args: ir.Value) -> ir.Value:
        suffix = f"v{WIDTH}f64" if isinstance(args[0].type, ir.VectorType) else "f64"
        return _llvm(builder, f"{name}.{suffix}", args[0].type, *args)

    return emit


def _comparison(sign: str) -> Emitter:
    """Return an emitter for a comparison of floats, which is false if either is NaN."""
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _define_operator(
    functions: tuple[Callable[..., object], ...], operand: _Vector, result: _Vector, emit: Emitter
) -> None:
    """Teach Numba a binary operator on two vectors, or on a vector and a scalar in either order."""
    scalar = types.float64 if operand is _LANES else types.boolean
    pairs = [(operand, operand), (operand, scalar), (scalar, operand)]

    def typer(left: types.Type, right: types.Type) -> types.Type | None:
        return result if (left, right) in pairs else None

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return emit(builder, *(_broadcast(builder, arg) for arg in args))

    for function in functions:
        _numba.type_callable(function)(lambda _context: typer)
        for pair in pairs:
            _numba.lower_builtin(function, *pair)(generate)


_define_operator((operator.add, operator.iadd), _LANES, _LANES, ir.IRBuilder.fadd)
_define_operator((operator.sub,), _LANES, _LANES, ir.IRBuilder.fsub)
_define_operator((operator.mul,), _LANES, _LANES, ir.IRBuilder.fmul)
_define_operator((operator.truediv,), _LANES, _LANES, ir.IRBuilder.fdiv)
_define_operator((operator.gt,), _LANES, _MASK, _comparison(">"))
_define_operator((operator.ge,), _LANES, _MASK, _comparison(">="))
_define_operator((operator.lt,), _LANES, _MASK, _comparison("<"))
_define_operator((operator.eq,), _LANES, _MASK, _comparison("=="))
_define_operator((operator.and_,), _MASK, _MASK, ir.IRBuilder.and_)
_define_operator((operator.or_, operator.ior), _MASK, _MASK, ir.IRBuilder.or_)
_define_operator((operator.xor,), _MASK, _MASK, ir.IRBuilder.xor)


def _generic(emit: Emitter, *kinds: types.Type) -> Definition:
    """Define a function that gives lanes if any argument is a vector, and otherwise a float."""
    is_vector = any(isinstance(kind, _Vector) for kind in kinds)

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        if is_vector:
            args = [_broadcast(builder, arg) for arg in args]
        return emit(builder, *args)

    parameters = [kind if isinstance(kind, _Vector | types.Boolean) else types.float64 for kind in kinds]
    result = _LANES if is_vector else types.float64
    return result(*parameters), generate


@_intrinsic
def where(_: Context, condition: types.Type, yes: types.Type, no: types.Type) -> Definition:
    """Choose `yes` where the condition holds and `no` elsewhere, without a branch."""
    return _generic(ir.IRBuilder.select, condition, yes, no)


@_intrinsic
def larger(_: Context, a: types.Type, b: types.Type) -> Definition:
    """Return the larger of the two, in one instruction. It is `b` if either is NaN."""
    return _generic(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, b)


@_intrinsic
def smaller(_: Context, a: types.Type, b: types.Type) -> Definition:
    """Return the smaller of the two, in one instruction. It is `b` if either is NaN."""
    return _generic(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), a, b)


@_intrinsic
def magnitude(_: Context, x: types.Type) -> Definition:
    """Return the absolute value."""
    return _generic(_elementwise("fabs"), x)


@_intrinsic
def floor(_: Context, x: types.Type) -> Definition:
    """Round down."""
    return _generic(_elementwise("floor"), x)


@_intrinsic
def sqrt(_: Context, x: types.Type) -> Definition:
    """Return the square root."""
    return _generic(_elementwise("sqrt"), x)


@_intrinsic
def multiply_add(_: Context, a: types.Type, b: types.Type, c: types.Type) -> Definition:
    """Return a·b + c, fused where the processor can do that."""
    return _generic(_elementwise("fmuladd"), a, b, c)


def _bits_and_exponent(builder: ir.IRBuilder, x: ir.Value) -> tuple[ir.Value, ir.Value]:
    """Return the bits of x and `exponent(x)`, both as integers."""
    words = _shaped_like(x, _WORD)
    bits = builder.bitcast(x, words)
    return bits, builder.ashr(builder.sub(bits, words(_ROOT_HALF_BITS)), words(_MANTISSA_BITS))


@_intrinsic
def exponent(_: Context, x: types.Type) -> Definition:
    """Return the e for which x / 2^e lies in √½..√2."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        _, power = _bits_and_exponent(builder, x)
        return builder.sitofp(builder.trunc(power, _shaped_like(x, _INDEX)), x.type)

    return _generic(emit, x)


@_intrinsic
def mantissa(_: Context, x: types.Type) -> Definition:
    """Return x / 2^exponent(x)."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        bits, power = _bits_and_exponent(builder, x)
        return builder.bitcast(builder.sub(bits, builder.shl(power, bits.type(_MANTISSA_BITS))), x.type)

    return _generic(emit, x)


@_intrinsic
def spread(_: Context, x: types.Type) -> Definition:
    """Put one float in every lane."""
    return _LANES(types.float64), lambda _context, builder, _signature, args: _broadcast(builder, args[0])


@_intrinsic
def total_of(_: Context, x: types.Type) -> Definition:
    """Return the sum of the lanes."""

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return _llvm(builder, f"vector.reduce.fadd.v{WIDTH}f64", _DOUBLE, _DOUBLE(-0.0), args[0], fast=("reassoc",))

    return types.float64(_LANES), generate


@_intrinsic
def bits_of(_: Context, mask: types.Type) -> Definition:
    """Turn a mask into an integer, with lane 0 in the lowest bit."""

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), _WORD)

    return types.int64(_MASK), generate


def _mask_of(builder: ir.IRBuilder, bits: ir.Value) -> ir.Value:
    return builder.bitcast(builder.trunc(bits, ir.IntType(WIDTH)), ir.VectorType(_BIT, WIDTH))


@_intrinsic
def mask_of(_: Context, bits: types.Type) -> Definition:
    """Turn an integer into a mask, with lane 0 from the lowest bit."""
    return _MASK(types.int64), lambda _context, builder, _signature, args: _mask_of(builder, args[0])


@_intrinsic
def count_ones(_: Context, bits: types.Type) -> Definition:
    """Count the bits that are set."""
    return types.int64(types.int64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


@_intrinsic
def find_stops(_: Context, address: types.Type, separator: types.Type) -> Definition:
    """Set a bit for each of the STOP_WINDOW bytes at an address that is the separator, or is below a space."""

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        window = ir.VectorType(ir.IntType(8), STOP_WINDOW)
        text = builder.load(builder.inttoptr(args[0], window.as_pointer()), align=1)
        wanted = _broadcast(builder, builder.trunc(args[1], window.element), STOP_WINDOW)
        is_separator = builder.icmp_unsigned("==", text, wanted)
        is_below_space = builder.icmp_unsigned("<", text, window(ord(" ")))
        stops = builder.or_(is_separator, is_below_space)
        return builder.zext(builder.bitcast(stops, ir.IntType(STOP_WINDOW)), _WORD)

    return types.int64(types.int64, types.int64), generate


@_intrinsic
def mark_few_unequal(
    _: Context, records: types.Type, wanted: types.Type, columns: types.Type, too_many: types.Type, marks: types.Type
) -> Definition:
    """Compare LEAF records with one that is `wanted`, and tell whether any differs in fewer than `too_many` columns.

    The first two are the addresses of bytes [column, record] and [column]. A bit for each record is written at `marks`.
    """

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        byte = ir.IntType(8)
        row, all_bits = ir.VectorType(byte, LEAF), ir.IntType(LEAF)
        rows, wanted_bytes = builder.inttoptr(args[0], row.as_pointer()), builder.inttoptr(args[1], byte.as_pointer())
        # Counting down the equal columns takes one instruction less than counting up the others.
        unequal = cgutils.alloca_once_value(builder, _broadcast(builder, builder.trunc(args[2], byte), LEAF))
        with cgutils.for_range(builder, args[2]) as loop:
            value = _broadcast(builder, builder.load(builder.gep(wanted_bytes, [loop.index])), LEAF)
            is_equal = builder.icmp_unsigned("==", builder.load(builder.gep(rows, [loop.index]), align=1), value)
            builder.store(builder.add(builder.load(unequal), builder.sext(is_equal, row)), unequal)
        limit = _broadcast(builder, builder.trunc(args[3], byte), LEAF)
        bits = builder.bitcast(builder.icmp_unsigned("<", builder.load(unequal), limit), all_bits)
        builder.store(bits, builder.inttoptr(args[4], all_bits.as_pointer()), align=1)
        return builder.icmp_unsigned("!=", bits, all_bits(0))

    return types.boolean(*[types.int64] * 5), generate


@_intrinsic
def pointer(_: Context, address: types.Type, dtype: types.Type) -> Definition:
    """View an integer address as a pointer to `dtype`."""
    result = types.CPointer(dtype.instance_type)

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(types.int64, dtype), generate


def _item_address(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, source: ir.Value, index: ir.Value
) -> ir.Value:
    """Return the address of an item behind a pointer, or in a contiguous array read as flat."""
    data = context.make_array(kind)(context, builder, source).data if isinstance(kind, types.Array) else source
    return builder.gep(data, [index])


def _as_doubles(builder: ir.IRBuilder, dtype: ir.Value, items: ir.Value) -> ir.Value:
    """Convert a vector of any numeric type to lanes."""
    doubles = ir.VectorType(_DOUBLE, WIDTH)
    if dtype == types.float64:
        return items
    if isinstance(dtype, types.Float):
        return builder.fpext(items, doubles)
    if dtype.signed:
        return builder.sitofp(items, doubles)
    return builder.uitofp(items, doubles)


@_intrinsic
def read(_: Context, source: types.Type, index: types.Type) -> Definition:
    """Read `source[index : index + WIDTH]` as lanes, from any numeric type."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        first = _item_address(context, builder, source, *args)
        vector = ir.VectorType(first.type.pointee, WIDTH)
        items = builder.load(builder.bitcast(first, vector.as_pointer()), align=1)
        return _as_doubles(builder, source.dtype, items)

    return _LANES(source, types.int64), generate


@_intrinsic
def gather(_: Context, source: types.Type, index: types.Type, stride: types.Type, last: types.Type) -> Definition:
    """Read every `stride`th item from `index`. Lanes after `last` repeat it, so nothing beyond is touched."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        source_value, index_value, stride_value, last_value = args
        first = _item_address(context, builder, source, source_value, index_value)
        items = ir.VectorType(first.type.pointee, WIDTH)(ir.Undefined)
        for lane in range(WIDTH):
            strides = _llvm(builder, "smin.i64", _WORD, _WORD(lane), last_value)
            address = builder.gep(first, [builder.mul(strides, stride_value)])
            items = builder.insert_element(items, builder.load(address, align=1), _INDEX(lane))
        return _as_doubles(builder, source.dtype, items)

    return _LANES(source, types.int64, types.int64, types.int64), generate


@_intrinsic
def write(_: Context, target: types.Type, index: types.Type, x: types.Type) -> Definition:
    """Write lanes or a mask to `target[index : index + WIDTH]`, which may hold floats, integers or flags."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> None:
        target_value, index_value, items = args
        first = _item_address(context, builder, target, target_value, index_value)
        vector = ir.VectorType(first.type.pointee, WIDTH)
        if items.type != vector:
            convert = builder.zext if x is _MASK else builder.fptosi
            items = convert(items, vector)
        builder.store(items, builder.bitcast(first, vector.as_pointer()), align=1)

    return types.void(target, types.int64, x), generate


@_intrinsic
def prefetch(_: Context, source: types.Type, index: types.Type) -> Definition:
    """Ask for an item ahead of its use. Any index is safe."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> None:
        address = builder.bitcast(_item_address(context, builder, source, *args), cgutils.voidptr_t)
        for_reading, moderate_locality, data_cache = _INDEX(0), _INDEX(2), _INDEX(1)
        _llvm(builder, "prefetch.p0", ir.VoidType(), address, for_reading, moderate_locality, data_cache)

    return types.void(source, types.int64), generate


@_intrinsic
def call(_: Context, function: types.Type, first: types.Type, second: types.Type) -> Definition:
    """Call the C function at an address with two words, and return its `int`. It may take fewer, and return nothing."""

    def generate(_context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return builder.call(builder.inttoptr(args[0], ir.FunctionType(_INDEX, [_WORD, _WORD]).as_pointer()), args[1:])

    return types.int32(types.int64, types.int64, types.int64), generate


@_intrinsic
def address_of(_: Context, array: types.Type) -> Definition:
    """Return the address of an array's first item."""

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, _WORD)

    return types.int64(array), generate


@_intrinsic
def flat(_: Context, array: types.Type) -> Definition | None:
    """View a contiguous array as a pointer to its items. An index into an array costs a test for being negative."""
    if array.layout != "C":
        return None

    def generate(context: BaseContext, builder: ir.IRBuilder, _signature: Signature, args: Values) -> ir.Value:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), generate
