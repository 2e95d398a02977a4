"""Typed rows of structured arrays, which kernels and Python both read by attribute."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Protocol, TypeVar, cast, get_args, overload

import numpy as np
from typing_extensions import Self

from sim_nodes.core.jit import Array

Pair = Annotated[Array, 2]
Triplet = Annotated[Array, 3]
Quartet = Annotated[Array, 4]
_Row_co = TypeVar("_Row_co", covariant=True)


class Rows(Protocol[_Row_co]):
    """A structured array: an index gives a row, and a field's name its column."""

    @overload
    def __getitem__(self, index: int) -> _Row_co: ...
    @overload
    def __getitem__(self, index: str) -> Array: ...
    @overload
    def __getitem__(self, index: slice | Array) -> Self: ...
    def __setitem__(self, index: int | str | slice, value: object) -> None: ...
    def __iter__(self) -> Iterator[_Row_co]: ...
    def __len__(self) -> int: ...
    def copy(self) -> Self: ...


class Record:
    """A subclass's annotations are its fields: `int`, `float`, or `Annotated[Array, length]`."""

    dtype: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        fields = [
            (name, "i8" if kind in (int, bool) else "f8", get_args(kind)[1:])
            for name, kind in cls.__annotations__.items()
        ]
        cls.dtype = np.dtype((np.record, fields))

    @classmethod
    def zeros(cls, count: int) -> Rows[Self]:
        return cast(Rows[Self], np.zeros(count, cls.dtype))
