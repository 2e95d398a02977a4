"""The base of all configuration, and the reading of YAML files into it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter
from typing_extensions import Self

from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.inputs import note_input
from sim_nodes.core.plugins import HINT, is_plugin, load_subclass

MAX_YAML_BYTES = 2_000_000
_MOST_VALUES = 1_000_000
AS_RUN = "as_run.yaml"
GRAVITIES = {"mars": 3.71, "moon": 1.62, "earth": 9.81}
_Model = TypeVar("_Model", bound="Config")


def canonical(name: object) -> str:
    """Spell a name as the package does: `Dry Sand` and `dry-sand` are `dry_sand`."""
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def number(default: object, low: float, high: float, description: str) -> Any:
    """Declare a numeric field with its range. A default of `...` makes it required."""
    return Field(default, ge=low, le=high, description=description)


def bounds(field: FieldInfo) -> tuple[float, float] | None:
    """Return the range of a field that `number` declared."""
    ends = [getattr(m, end) for end in ("ge", "le") for m in field.metadata if hasattr(m, end)]
    return (ends[0], ends[1]) if len(ends) == 2 else None


def parse_number(value: object, low: float, high: float) -> float:
    allowed = f"must be a number from {low:g} to {high:g}"
    if value is None:
        raise InputError(f"{allowed}, but is empty")
    try:
        parsed = float(str(value).replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        hint = " (use a decimal point, with no unit or separator)" if isinstance(value, str) else ""
        raise InputError(f"{allowed}, not {value!r}{hint}") from None
    if not low <= parsed <= high:
        raise InputError(f"{allowed}, not {value}")
    return parsed


class Config(BaseModel):
    """An immutable group of checked values. Keys and choices may be in any letter case."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def expand(cls, data: object, info: ValidationInfo) -> object:
        """Turn a short form, such as a preset's name, into a mapping."""
        return data

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object, info: ValidationInfo) -> object:
        if isinstance(data, cls):
            return data
        data = cls.expand(data, info)
        if not isinstance(data, Mapping):
            raise InputError(f"must be a mapping with keys among {', '.join(cls.model_fields)}")
        clean = {}
        for key, value in data.items():
            if isinstance(key, int) and value is None:
                raise InputError(f"a comma splits a number before '{key}': use a decimal point")
            if canonical(key) not in cls.model_fields:
                raise unknown_name("key", key, cls.model_fields)
            if canonical(key) in clean:
                raise InputError(f"key '{key}' is given twice")
            clean[canonical(key)] = value
        return clean

    @field_validator("*", mode="before")
    @classmethod
    def _in_range(cls, value: object, info: ValidationInfo) -> object:
        field = cls.model_fields[str(info.field_name)]
        if value is None and field.default is None:
            return None
        if limits := bounds(field):
            return parse_number(value, *limits)
        if get_origin(field.annotation) is Literal:
            if canonical(value) not in get_args(field.annotation):
                raise unknown_name("choice", value, get_args(field.annotation))
            return canonical(value)
        return value

    @classmethod
    def parse(cls, data: object, source: Path | str = "", **context: object) -> Self:
        """Check `data`. A `source` file is named in errors and anchors relative paths."""
        folder = source.parent if isinstance(source, Path) else Path()
        try:
            return cls.model_validate(data, context={"folder": folder, **context})
        except ValidationError as error:
            prefix = f"{source}: " if source else ""
            raise InputError("\n".join(prefix + _explain(e) for e in error.errors())) from None

    @classmethod
    def from_file(cls, path: Path | str) -> Self:
        """Read and check a YAML file."""
        return cls.parse(read_yaml(found := find_file(path)), found)

    def replace(self, **changes: object) -> Self:
        """Return a checked copy with some values changed."""
        return self.parse({key: getattr(self, key) for key in self.model_fields_set} | changes)


def _explain(error: ErrorDetails) -> str:
    place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in error["loc"]).lstrip(".")
    if error["type"] == "value_error":
        what = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        what = "is missing"
    else:
        what = f"{error['msg'].lower()} (got {error['input']!r:.60})"
    return f"{place}: {what}" if place else what


def by_tag(
    tag: str, models: Mapping[str, type[_Model]], data: object, base: type[_Model] | None = None
) -> type[_Model]:
    """Pick the model that a mapping's `tag` key names: one of `models`, or a subclass of `base`."""
    items = data.items() if isinstance(data, Mapping) else ()
    names = [value for key, value in items if canonical(key) == tag]
    if not names or names[0] is None:
        raise InputError(f"must be a mapping whose '{tag}' is one of {', '.join(models)}")
    if base and is_plugin(names[0]):
        return load_subclass(str(names[0]), base)
    if base and "." in str(names[0]):
        meant = ":".join(str(names[0]).rsplit(".", 1))
        raise InputError(f"'{tag}': a colon goes before the class, as in '{meant}'")
    if canonical(names[0]) not in models:
        raise unknown_name(f"'{tag}'", names[0], [*models, HINT] if base else models)
    return models[canonical(names[0])]


def spell_plugin(name: str) -> str:
    """Spell a built-in name as the package does, and leave an import path as it is."""
    return name.strip() if is_plugin(name) else canonical(name)


def _expanded_size(node: Node, sizes: dict[int, int]) -> int:
    """Return how many values a node stands for, once its aliases are written out."""
    if id(node) not in sizes:
        sizes[id(node)] = _MOST_VALUES  # which one that holds itself gets
        children = node.value if isinstance(node, SequenceNode) else []
        if isinstance(node, MappingNode):
            children = [part for pair in node.value for part in pair]
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    return sizes[id(node)]


class _BoundedConstructor(SafeConstructor):
    def construct_document(self, node: Node) -> object:
        if _expanded_size(node, {}) > _MOST_VALUES:
            raise InputError(f"its aliases stand for over {_MOST_VALUES} values")
        return super().construct_document(node)

    def construct_date(self, node: Node) -> object:
        """Leave an impossible date as text, for the key that has it to refuse."""
        try:
            return self.construct_yaml_timestamp(node)
        except ValueError:
            return node.value


_BoundedConstructor.add_constructor(
    "tag:yaml.org,2002:timestamp", _BoundedConstructor.construct_date
)


class _Constructor(_BoundedConstructor):
    """Refuses a blank `slope_deg`. It looks like level ground, but would mean `null`: hills."""

    def construct_mapping(self, node: MappingNode, deep: bool = False) -> object:
        for key, value in node.value if isinstance(node, MappingNode) else ():
            if canonical(key.value) == "slope_deg" and value.value == "":
                line = key.start_mark.line + 1
                raise InputError(f"line {line}: {key.value} is empty: give a number, or remove it")
        return super().construct_mapping(node, deep)


class _Representer(RoundTripRepresenter):
    """Writes None as `null`, and not as a blank."""


_Representer.add_representer(type(None), SafeRepresenter.represent_none)


def write_yaml(path: Path, data: object) -> None:
    """Write plain data as YAML that `read_yaml` gives back."""
    yaml = YAML()
    yaml.Representer = _Representer
    yaml.dump(data, path)


def parse_yaml(content: bytes | str, source: Path | str) -> Any:
    """Parse YAML 1.2, in which `1.5e6` is a number and a repeated key is an error."""
    if len(content) > MAX_YAML_BYTES:
        raise InputError(f"{source}: YAML may have at most {MAX_YAML_BYTES} bytes")
    yaml = YAML(typ="safe", pure=True)
    # A stored as_run.yaml has a blank for each null.
    yaml.Constructor = _BoundedConstructor if Path(source).name == AS_RUN else _Constructor
    try:  # odd tags and directives make the parser raise more than its own errors
        return yaml.load(content)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, RecursionError) as error:
        reason = " ".join(str(error).split("To suppress")[0].split())
        reason = re.sub(r'in "<\w+ string>",', "at", reason)
        if "\N{NO-BREAK SPACE}".encode() in (content if isinstance(content, bytes) else b""):
            reason = f"it has non-breaking spaces, as pasted text may: {reason}"
        raise InputError(f"{source}: not valid UTF-8 YAML, indented by spaces: {reason}") from None


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return parse_yaml(file.read(MAX_YAML_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def find_file(path: Path | str, folder: Path = Path()) -> Path:
    try:
        if (found := folder / Path(path).expanduser()).is_file():
            return found
    except (OSError, RuntimeError, ValueError):
        found = Path(path)
    raise InputError(f"no file at {found}")


def input_file(path: Path | str, info: ValidationInfo) -> Path:
    """Find a file relative to the one that names it."""
    found = find_file(path, (info.context or {}).get("folder", Path())).resolve()
    note_input(found)
    return found


def parse_gravity(value: object) -> float:
    try:
        return GRAVITIES.get(canonical(value)) or parse_number(value, 0, 30)
    except InputError as error:
        raise InputError(f"{error}; or name one of {', '.join(GRAVITIES)}") from None


InputFile = Annotated[Path, AfterValidator(input_file)]
Gravity = Annotated[
    float, BeforeValidator(parse_gravity), Field(description="mars, moon, earth, or 0 to 30 m/s²")
]
_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Triple = tuple[_Coordinate, _Coordinate, _Coordinate]
Name = Annotated[str, AfterValidator(canonical)]
