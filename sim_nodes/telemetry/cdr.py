"""Messages as bytes, in ROS's wire format (CDR), for nodes and bags alike. It needs no ROS."""

import traceback
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from sim_nodes.core import fields
from sim_nodes.core.errors import InputError, SensorError, unknown_name
from sim_nodes.core.fields import Fields

STORE: Any = get_typestore(Stores.ROS2_JAZZY)
_Converter = Callable[[Any], object]
_PLAIN: dict[str, _Converter] = {"string": str, "bool": bool, "float32": float, "float64": float}


class Topic(NamedTuple):
    """`make(stamp)` gives the fields of its message as things are now."""

    name: str
    kind: str  # such as `nav_msgs/Odometry`
    make: Callable[[Fields], Mapping[str, object]]
    latched: bool = False
    best_effort: bool = False
    owner: str = ""  # names the user's sensor that makes it, which may raise anything

    def serialise(self, seconds: float) -> memoryview:
        kind = full_name(self.kind)
        try:
            return STORE.serialize_cdr(_message(kind, self.make(fields.stamp(seconds))), kind)
        except Exception as error:
            if not self.owner:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [frame for frame in frames if frame.name in ("measure", "message")]
            place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
            raise SensorError(
                f"{self.owner} failed at {seconds:g} s, making a {self.kind}: {error}{place}"
            ) from None


def full_name(kind: str) -> str:
    return kind if "/msg/" in kind else kind.replace("/", "/msg/")


def field_names(kind: str, definition: str = "") -> list[str]:
    """Return a message type's fields. One that is not standard needs the text of its `.msg`."""
    try:
        if definition:
            STORE.register(get_types_from_msg(definition, full_name(kind)))
    except TypesysError as error:
        raise InputError(f"the definition of {kind} cannot be used: {error}") from None
    if full_name(kind) not in STORE.fielddefs:
        near = get_close_matches(full_name(kind), STORE.fielddefs, n=1)
        hint = f" (did you mean '{near[0].replace('/msg/', '/')}'?)" if near else ""
        raise InputError(
            f"'{kind}' is not a standard message type{hint}: check `message_type`, "
            "or give `message_definition`"
        )
    return [name for name, _ in STORE.fielddefs[full_name(kind)][1]]


def _field(node: int, detail: Any) -> tuple[_Converter, object]:
    """Return what converts a field's value, and the value of one that is left out."""
    if node == Nodetype.NAME:
        return lambda values: _message(detail, values), _message(detail, {})
    if node == Nodetype.BASE:
        return _PLAIN.get(detail[0], int), "" if detail[0] == "string" else 0
    (inner, element), count = detail
    length = count if node == Nodetype.ARRAY else 0
    if inner == Nodetype.BASE and element[0] != "string":
        kind = "uint8" if element[0] in ("byte", "char") else element[0]
        return lambda values: np.ascontiguousarray(values, kind), np.zeros(length, kind)
    convert, blank = _field(inner, element)
    return lambda values: [*map(convert, values)], [blank] * length


@cache
def _layout(kind: str) -> tuple[dict[str, _Converter], Fields]:
    found = {name: _field(*field) for name, field in STORE.fielddefs[kind][1]}
    converters = {name: convert for name, (convert, _) in found.items()}
    return converters, {name: blank for name, (_, blank) in found.items()}


def _message(kind: str, values: Mapping[str, object]) -> object:
    converters, blanks = _layout(kind)
    if not isinstance(values, Mapping):
        raise TypeError(f"a {kind} needs a dict with keys among {', '.join(blanks)}")
    filled = dict(blanks)
    for name, value in values.items():
        if name not in converters:
            raise unknown_name("field", name, converters)
        filled[name] = converters[name](value)
        blank = blanks[name]
        if isinstance(blank, np.ndarray) and blank.size not in (0, np.size(cast(Any, value))):
            raise InputError(f"{name} needs {blank.size} values")
    return STORE.types[kind](**filled)
