"""Controllers by name, with their parameters. Ours are found as users' are."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from sim_nodes.core.config import Config, canonical, spell_plugin
from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.plugins import HINT, is_plugin, load_subclass
from sim_nodes.teleop.controllers.base import Controller

DEFAULT = "model_mediated"
CONTROLLERS = {
    DEFAULT: "sim_nodes.teleop.controllers.model_mediated:ModelMediated",
    "direct": "sim_nodes.teleop.controllers.direct:Direct",
    "force_feedback": "sim_nodes.teleop.controllers.direct:ForceFeedback",
    "wave": "sim_nodes.teleop.controllers.wave:Wave",
    "passivity": "sim_nodes.teleop.controllers.passivity:Passivity",
    "none": "sim_nodes.teleop.controllers.direct:NoFeedback",
}
BY_FEEDBACK = {"virtual": DEFAULT, "direct": "force_feedback", "none": "none"}
"""What the key `feedback` stands for."""
CHOICES = (
    f"{', '.join(f'`{name}`' for name in CONTROLLERS)} or `package.module:Class`: alone, or as "
    "`name` beside its parameters"
)


def controller_name(choice: str | Mapping[str, object]) -> str:
    return choice if isinstance(choice, str) else str(choice["name"])


def with_margin(choice: str | Mapping[str, object], margin: float) -> str | Mapping[str, object]:
    """Return a choice in which a slave's `force_margin` is the model-mediated controller's."""
    if controller_name(choice) != DEFAULT:
        return choice
    return {"name": DEFAULT, "margin": margin, **({} if isinstance(choice, str) else choice)}


def find_controller(choice: str | Mapping[str, object]) -> tuple[type[Controller], Config]:
    """Return its class and its parameters."""
    name = controller_name(choice)
    if not is_plugin(name) and name not in CONTROLLERS:
        raise unknown_name("choice", name, [*CONTROLLERS, HINT])
    kind = load_subclass(CONTROLLERS.get(name, name), Controller)  # type: ignore[type-abstract]
    if kind.AXES not in (3, 6) or not issubclass(kind.Parameters, Config):
        raise InputError(f"'{name}': needs AXES of 3 or 6, and Parameters(Controller.Parameters)")
    given = {} if isinstance(choice, str) else {k: v for k, v in choice.items() if k != "name"}
    if given and not kind.Parameters.model_fields:
        raise InputError(f"'{name}' has no parameters, such as '{min(given)}'")
    return kind, kind.Parameters.parse(given, name)


def parse_choice(given: object) -> str | dict[str, object]:
    if not isinstance(given, Mapping):
        find_controller(name := spell_plugin(str(given)))
        return name
    choice = {canonical(key): value for key, value in given.items()}
    choice["name"] = spell_plugin(str(choice.get("name", DEFAULT)))
    find_controller(choice)
    return choice


ControllerChoice = Annotated[str | dict[str, Any], BeforeValidator(parse_choice)]
