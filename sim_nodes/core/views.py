"""Nested named tuples of arrays, passed to a kernel as a row of addresses and shapes.

That lets one compiled loop work on any number of them, with no reference counting. Whoever makes
a row keeps its arrays alive, and makes it again when one of them is replaced.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.extending import intrinsic

from sim_nodes.core.jit import Array

_Tuple = TypeVar("_Tuple", bound=tuple[object, ...])


def arrays_in(value: object) -> Iterator[Array]:
    """Yield every array of a nested tuple."""
    if isinstance(value, tuple):
        for item in value:
            yield from arrays_in(item)
    elif isinstance(value, np.ndarray):
        yield value


def addresses(values: tuple[object, ...]) -> list[int]:
    """Return the row of a tuple that holds contiguous arrays, numbers and more such tuples."""
    row: list[int] = []
    for value in values:
        if isinstance(value, np.ndarray):
            assert value.flags.c_contiguous
            row += value.ctypes.data, *value.shape
        elif isinstance(value, tuple):
            row += addresses(value)
        else:
            row.append(int(np.array(value).view(np.int64)))
    return row


def _build(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, read: Callable[[], ir.Value]
) -> ir.Value:
    if isinstance(kind, types.BaseTuple):
        items = [_build(context, builder, item, read) for item in cast(Iterable[types.Type], kind)]
        return context.make_tuple(builder, kind, items)
    if not isinstance(kind, types.Array):
        return builder.bitcast(read(), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(read(), array.data.type)
    shape = [read() for _ in range(kind.ndim)]
    size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [context.get_constant(types.intp, size)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


def viewer(example: _Tuple) -> Callable[[Array], _Tuple]:
    """Return a function, for kernels only, that turns a row back into a tuple like `example`."""
    kind = numba.typeof(example)

    def view(_typing: object, row: types.Array) -> object:
        def generate(
            context: BaseContext,
            builder: ir.IRBuilder,
            _signature: object,
            arguments: list[ir.Value],
        ) -> ir.Value:
            data = context.make_array(row)(context, builder, arguments[0]).data
            places = (context.get_constant(types.intp, i) for i in range(10**6))
            return _build(
                context, builder, kind, lambda: builder.load(builder.gep(data, [next(places)]))
            )

        return kind(row), generate

    return cast(Callable[[Array], _Tuple], intrinsic(view))
