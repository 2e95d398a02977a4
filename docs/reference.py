"""Write the reference pages from the code: `make docs`. A test fails if they are out of date."""

import importlib
import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from sim_nodes.core.config import Config, bounds
from sim_nodes.haptics.geometry.scene import SceneFile
from sim_nodes.master.profile import Profile
from sim_nodes.ros.common.parameters import NODES
from sim_nodes.rover.control.commands import COMMANDS, Command
from sim_nodes.rover.control.steps import STEPS, Step
from sim_nodes.sensors.kinds import SENSORS
from sim_nodes.sensors.sensor import Sensor
from sim_nodes.soil.constants import CONSTANTS
from sim_nodes.soil.soil import presets
from sim_nodes.studies.participants.design import Study
from sim_nodes.studies.scenarios.loading import KINDS
from sim_nodes.studies.sweeps.sweep import Sweep
from sim_nodes.teleop.controllers.names import CONTROLLERS, find_controller

NOTICE = "<!-- Made from the code by `make docs`. -->"


def _nested(annotation: Any) -> Iterator[type[Config]]:
    if inspect.isclass(annotation) and issubclass(annotation, Config):
        if annotation not in (Step, Sensor, Command):
            yield annotation
    else:
        for argument in get_args(annotation):
            yield from _nested(argument)


def _default(value: object) -> str:
    nested = isinstance(value, Config) or (
        isinstance(value, tuple) and any(isinstance(v, Config) for v in value)
    )
    return "" if nested or value in (None, (), {}, "") else f"`{json.dumps(value).strip(chr(34))}`"


def _table(model: type[Config], live: tuple[str, ...] = ()) -> Iterator[str]:
    model.model_rebuild()
    yield from ("| Key | Default | Allowed | Meaning |", "|---|---|---|---|")
    for name, field in model.model_fields.items():
        if name in ("kind", "do", "type"):
            continue
        allowed = ", ".join(
            f"[{kind.__name__}](#{kind.__name__.lower()})" for kind in _nested(field.annotation)
        )
        if limits := bounds(field):
            allowed = "{:g} to {:g}".format(*limits)
        elif get_origin(field.annotation) is Literal:
            allowed = ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
        default = (
            "required"
            if field.is_required()
            else ""
            if field.default_factory
            else _default(field.default)
        )
        yield f"| `{name}`{' †' * (name in live)} | {default} | {allowed} | {field.description} |"
    yield ""


def _section(title: str, model: type[Config]) -> Iterator[str]:
    yield from (f"### {title}", "")
    if model.__doc__:
        yield from (inspect.cleandoc(model.__doc__), "")
    if set(model.model_fields) != {"do"}:
        yield from _table(model)


def file_keys() -> Iterator[str]:
    yield from (
        "# Keys of the files",
        "",
        NOTICE,
        "",
        "[Scenarios](scenarios.md) tells how they are used.",
        "",
    )
    groups = {
        "Scenario kinds": {f"`kind: {name}`": model for name, model in KINDS.items()},
        "Rover steps": {f"`do: {name}`": model for name, model in STEPS.items()},
        "Sensors": {f"`type: {name}`": model for name, model in SENSORS.items()},
        "Commands of a replay": {f"`do: {name}`": model for name, model in COMMANDS.items()},
        "Bilateral controllers": {
            f"`name: {name}`": find_controller(name)[0].Parameters for name in CONTROLLERS
        },
        "Other files": {
            "Sweep file": Sweep,
            "Study file": Study,
            "Scene file": SceneFile,
            "Device profile": Profile,
        },
    }
    models = [model for group in groups.values() for model in group.values()]
    parts: dict[str, type[Config]] = {}
    for model in models:
        model.model_rebuild()
        for field in model.model_fields.values():
            for kind in _nested(field.annotation):
                if parts.setdefault(kind.__name__, kind) not in models:
                    models.append(kind)
    for heading, group in (groups | {"Parts": dict(sorted(parts.items()))}).items():
        yield from (f"## {heading}", "")
        for title, model in group.items():
            yield from _section(title, model)


def parameters() -> Iterator[str]:
    yield from (
        "# Parameters of the nodes",
        "",
        NOTICE,
        "",
        "† may be changed while the node runs.",
        "",
    )
    for name, model in NODES.items():
        yield from (f"## `{name}`", "", *_table(model, model.LIVE))


def _entry(heading: str, name: str, item: object) -> Iterator[str]:
    signature = ""
    if inspect.isfunction(item):
        words = [p.replace(annotation=p.empty) for p in inspect.signature(item).parameters.values()]
        signature = f"({', '.join(str(word) for word in words if word.name != 'self')})"
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", inspect.cleandoc(item.__doc__ or ""), flags=re.M)
    text = re.sub(r"^(Args|Raises|Returns|Attributes):$", r"\1:\n", text, flags=re.M)
    yield from (f"{heading} `{name}{signature}`", "", *([text, ""] if text else []))


def _listed() -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield each module that architecture.md lists as stable, with its names and their members."""
    listing = Path(__file__).with_name("architecture.md").read_text(encoding="utf-8")
    for module, *cells in re.findall(r"^\| `(sim_nodes[\w.]*)` \|(.*)\|(.*)\|$", listing, re.M):
        names, members = (re.findall(r"`(\w+)`", cell) for cell in cells)
        yield module, names, members


def _items(module: str, names: list[str], members: list[str]) -> Iterator[tuple[str, object]]:
    for name in names:
        item = getattr(importlib.import_module(module), name)
        yield name, item
        for member in dict.fromkeys(members) if inspect.isclass(item) else ():
            found = getattr(item, member, None)
            if inspect.isfunction(found) or (isinstance(found, property) and found.__doc__):
                yield f"{name}.{member}", found


def public_items() -> Iterator[tuple[str, object]]:
    for row in _listed():
        yield from _items(*row)


def api() -> Iterator[str]:
    yield from ("# Python API", "", NOTICE, "")
    for module, names, members in _listed():
        yield from (f"## `{module}`", "")
        for name, item in _items(module, names, members):
            if callable(item) or "." in name:
                yield from _entry("####" if "." in name else "###", name, item)
            else:
                yield from (f"### `{name}`", "", f"`{item!r}`", "")


def soil_values() -> Iterator[str]:
    yield from ("# The soil law's constants, and the presets", "", NOTICE, "")
    yield "[Soil](soil.md) has the equations, and [Validation](validation.md#each-constant)"
    yield "what it costs to remove each constant. All soils share them."
    yield from ("", "| Constant | Fitted value | Meaning |", "|---|---|---|")
    for name, constant in CONSTANTS.items():
        yield f"| `{name}` | {constant.value:g} | {constant.meaning} |"
    titles = {
        "density": "Density, kg/m³",
        "friction_deg": "Friction, °",
        "cohesion": "Cohesion, Pa",
    }
    yield from ("", "## Presets", "", f"| Preset | {' | '.join(titles.values())} | Other keys |")
    yield "|---" * 5 + "|"
    for name, values in presets().items():
        others = ", ".join(f"{key} {value}" for key, value in values.items() if key not in titles)
        yield f"| `{name}` | {' | '.join(f'{values[key]:g}' for key in titles)} | {others} |"
    yield ""


PAGES = {
    "api.md": api,
    "keys.md": file_keys,
    "parameters.md": parameters,
    "soil_values.md": soil_values,
}

if __name__ == "__main__":
    for page, lines in PAGES.items():
        Path(__file__).with_name(page).write_text("\n".join(lines()), encoding="utf-8")
