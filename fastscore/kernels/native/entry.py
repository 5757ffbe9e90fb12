"""The function through which Python enters a kernel, in LLVM.

It checks and unpacks the arguments, lets go of the GIL, and calls the kernel. Numba's own wrapper would need Numba to
be imported wherever it is loaded. This one needs only CPython, and the public layout of NumPy's arrays.
"""

import sys
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastscore.kernels.native.signatures import Array, Kind, Record

_BIT, _BYTE, _INT, _WORD, _DOUBLE = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_OBJECT = _BYTE.as_pointer()

# Where the fields are in a PyObject, a PyArrayObject and a PyArray_Descr, in bytes.
_HEAD = object.__basicsize__
_CLASS = _HEAD - 8
_DATA, _AXES, _SHAPE, _STRIDES, _DTYPE, _FLAGS = (_HEAD + offset for offset in (0, 8, 16, 24, 40, 48))
_BYTE_ORDER, _TYPE_NUMBER = _HEAD + 10, _HEAD + 12
_CONTIGUOUS, _WRITABLE = 0x1, 0x400
_SWAPPED = ord(">" if sys.byteorder == "little" else "<")


def write_entry(context: Any, compiled: Any, name: str, parameters: list[Kind], *, keeps_gil: bool) -> ir.Module:
    """Return a module that defines `name`, a METH_FASTCALL function that calls what Numba has compiled."""
    module = context.create_module(name)
    _Entry(context, module, name).write(compiled, parameters, keeps_gil=keeps_gil)
    return module


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call a function of CPython."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _field(builder: ir.IRBuilder, struct: ir.Value, offset: int, kind: ir.Type) -> ir.Value:
    return builder.load(builder.bitcast(builder.gep(struct, [_WORD(offset)]), kind.as_pointer()))


def _write_array_test(module: ir.Module) -> ir.Function:
    """Define the test of whether an object is an array with some axes, flags and one of a set of type numbers."""
    test = ir.Function(module, ir.FunctionType(_BIT, [_OBJECT, _OBJECT, _INT, _INT, _INT]), "is_array_fit")
    test.attributes.add("noinline")
    array, ndarray, axes, flags, type_numbers = test.args
    builder = ir.IRBuilder(test.append_basic_block())

    def require(condition: ir.Value) -> None:
        with builder.if_then(builder.not_(condition)):
            builder.ret(_BIT(0))

    is_array = _call(builder, "PyType_IsSubtype", _INT, _field(builder, array, _CLASS, _OBJECT), ndarray)
    require(builder.icmp_signed("!=", is_array, _INT(0)))
    require(builder.icmp_signed("==", _field(builder, array, _AXES, _INT), axes))
    require(builder.icmp_signed("==", builder.and_(_field(builder, array, _FLAGS, _INT), flags), flags))
    dtype = _field(builder, array, _DTYPE, _OBJECT)
    require(builder.icmp_signed("!=", _field(builder, dtype, _BYTE_ORDER, _BYTE), _BYTE(_SWAPPED)))
    type_number = _field(builder, dtype, _TYPE_NUMBER, _INT)
    require(builder.icmp_unsigned("<", type_number, _INT(_INT.width)))
    builder.ret(builder.trunc(builder.lshr(type_numbers, type_number), _BIT))
    return test


class _Entry:
    """The writer of one kernel's entry."""

    def __init__(self, context: Any, module: ir.Module, name: str) -> None:
        self.context = context
        self.is_array_fit = _write_array_test(module)
        self.function = ir.Function(module, ir.FunctionType(_OBJECT, [_OBJECT, _OBJECT.as_pointer(), _WORD]), name)
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.refusal = self.function.append_basic_block()
        self.closure, self.arguments, self.count = self.function.args
        self.ndarray = self._item(self.closure, 0)

    def write(self, compiled: Any, parameters: list[Kind], *, keeps_gil: bool) -> None:
        builder, signature = self.builder, compiled.signature
        self._require(builder.icmp_signed("==", self.count, _WORD(len(parameters))))
        values = []
        for index, (kind, numba_type) in enumerate(zip(parameters, signature.args, strict=True)):
            argument = builder.load(builder.gep(self.arguments, [_WORD(index)]))
            values.append(self._unpack(argument, kind, numba_type))

        kernel = self.context.declare_function(builder.module, compiled.fndesc)
        thread = None if keeps_gil else _call(builder, "PyEval_SaveThread", _OBJECT)
        status, result = self.context.call_conv.call_function(
            builder, kernel, signature.return_type, signature.args, values, attrs=("noinline",)
        )
        if thread is not None:
            _call(builder, "PyEval_RestoreThread", ir.VoidType(), thread)
        self._require(status.is_ok)
        builder.ret(self._pack(result, signature.return_type))

        builder.position_at_end(self.refusal)
        _call(builder, "PyErr_Clear", ir.VoidType())
        refuse = self._item(self.closure, 1)
        builder.ret(_call(builder, "PyObject_Vectorcall", _OBJECT, refuse, self.arguments, self.count, _OBJECT(None)))

    def _require(self, condition: ir.Value) -> None:
        onward = self.function.append_basic_block()
        self.builder.cbranch(condition, onward, self.refusal)
        self.builder.position_at_end(onward)

    def _item(self, items: ir.Value, index: int) -> ir.Value:
        return _call(self.builder, "PyTuple_GetItem", _OBJECT, items, _WORD(index))

    def _unpack(self, argument: ir.Value, kind: Kind, numba_type: Any) -> ir.Value:
        if isinstance(kind, Array):
            return self._unpack_array(argument, kind, numba_type)
        if isinstance(kind, Record):
            return self._unpack_record(argument, kind, numba_type)
        if kind is bool:
            value = self.builder.trunc(_call(self.builder, "PyObject_IsTrue", _INT, argument), _BIT)
        elif kind is int:
            value = _call(self.builder, "PyLong_AsLongLong", _WORD, argument)
        else:
            value = _call(self.builder, "PyFloat_AsDouble", _DOUBLE, argument)
        self._require(cgutils.is_null(self.builder, _call(self.builder, "PyErr_Occurred", _OBJECT)))
        return value

    def _unpack_record(self, argument: ir.Value, kind: Record, numba_type: Any) -> ir.Value:
        length = _call(self.builder, "PyTuple_Size", _WORD, argument)
        self._require(self.builder.icmp_signed("==", length, _WORD(len(kind.fields))))
        fields = [
            self._unpack(self._item(argument, index), field, numba_type[index])
            for index, field in enumerate(kind.fields.values())
        ]
        return self.context.make_tuple(self.builder, numba_type, fields)

    def _unpack_array(self, argument: ir.Value, kind: Array, numba_type: Any) -> ir.Value:
        builder = self.builder
        flags = _CONTIGUOUS | _WRITABLE if kind.is_written else _CONTIGUOUS
        # One type may have two numbers, as `long` and `long long` do.
        numbers = {np.dtype(code).num for code in np.typecodes["All"] if np.dtype(code) == kind.dtype}
        wanted = [_INT(kind.axes), _INT(flags), _INT(sum(1 << number for number in numbers))]
        self._require(builder.call(self.is_array_fit, [argument, self.ndarray, *wanted]))

        shape, strides = (_field(builder, argument, offset, _OBJECT) for offset in (_SHAPE, _STRIDES))
        array = self.context.make_array(numba_type)(self.context, builder)
        self.context.populate_array(
            array,
            data=_field(builder, argument, _DATA, array.data.type),
            shape=[_field(builder, shape, 8 * axis, _WORD) for axis in range(kind.axes)],
            strides=[_field(builder, strides, 8 * axis, _WORD) for axis in range(kind.axes)],
            itemsize=kind.dtype.itemsize,
            meminfo=None,
        )
        return array._getvalue()

    def _pack(self, value: ir.Value, numba_type: Any) -> ir.Value:
        """Make a Python object of what the kernel returned."""
        builder = self.builder
        if numba_type == types.none:
            return _call(builder, "Py_BuildValue", _OBJECT, self.context.insert_const_string(builder.module, ""))
        if isinstance(numba_type, types.Boolean):
            return _call(builder, "PyBool_FromLong", _OBJECT, builder.zext(value, _WORD))
        if isinstance(numba_type, types.Integer):
            widest = types.int64 if numba_type.signed else types.uint64
            name = "PyLong_FromLongLong" if numba_type.signed else "PyLong_FromUnsignedLongLong"
            return _call(builder, name, _OBJECT, self.context.cast(builder, value, numba_type, widest))
        if isinstance(numba_type, types.Float):
            return _call(builder, "PyFloat_FromDouble", _OBJECT, builder.fpext(value, _DOUBLE))
        if not isinstance(numba_type, types.BaseAnonymousTuple):
            raise TypeError(f"{self.function.name} must return None, a number or a plain tuple, not {numba_type}.")
        items = _call(builder, "PyTuple_New", _OBJECT, _WORD(len(numba_type)))
        for index, item_type in enumerate(numba_type):
            item = self._pack(builder.extract_value(value, index), item_type)
            _call(builder, "PyTuple_SetItem", _INT, items, _WORD(index), item)
        return items
