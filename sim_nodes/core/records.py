"""Typed rows of structured arrays, which kernels and Python both read by attribute."""

import operator
from collections.abc import Iterator
from typing import (
    TYPE_CHECKING,
    Annotated,
    ClassVar,
    Protocol,
    TypeVar,
    cast,
    get_args,
    get_origin,
    overload,
)

import numpy as np
from numpy.typing import DTypeLike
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
    def __setitem__(self, index: int | str | slice | Array, value: object) -> None: ...
    def __iter__(self) -> Iterator[_Row_co]: ...
    def __len__(self) -> int: ...
    def copy(self) -> Self: ...


def _field(name: str, annotation: type) -> tuple[str, DTypeLike, tuple[int, ...]]:
    kind, *details = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    shape = tuple(detail for detail in details if isinstance(detail, int))
    formats = [detail for detail in details if isinstance(detail, str)]
    if formats:
        return name, formats[0], shape
    if kind in Record.__subclasses__():
        return name, kind.layout, shape
    return name, "i8" if kind in (int, bool) else "f8", shape


def _accessor(name: str) -> property:
    def assign(row: np.void, value: Array) -> None:
        row[name] = value

    return property(operator.itemgetter(name), assign, doc="")


if TYPE_CHECKING:

    class _Row:  # NumPy's stubs forbid a subclass of `void`, although `numpy.record` is one
        def __getitem__(self, name: str) -> Array: ...
        def __setitem__(self, name: str, value: object) -> None: ...
        def copy(self) -> Self: ...

else:
    _Row = np.void


class Record(_Row):
    """One row. A subclass's annotations are its fields, after its base's, without padding.

    A field is an `int`, a `bool`, a `float`, another `Record`, or `Annotated` with a shape or a
    NumPy format: `Annotated[Array, 8, 3]`, `Annotated[int, "i2"]`.
    """

    layout: ClassVar[np.dtype[np.void]]

    def __init_subclass__(cls) -> None:
        owners = reversed(cls.__mro__[: cls.__mro__.index(Record)])
        fields = [_field(*item) for owner in owners for item in owner.__annotations__.items()]
        for name in cls.__annotations__:
            setattr(cls, name, _accessor(name))
        cls.layout = np.dtype((cls, fields))

    @classmethod
    def zeros(cls, count: int) -> Rows[Self]:
        """Return an array of `count` rows, with every field at zero."""
        return cast(Rows[Self], np.zeros(count, cls.layout))
