"""Controllers by name. Ours are found as users' are."""

from typing import Annotated

from pydantic import AfterValidator

from sim_nodes.core.config import spell_plugin
from sim_nodes.core.errors import unknown_name
from sim_nodes.core.plugins import HINT, is_plugin, load_subclass
from sim_nodes.teleop.controllers.base import Controller

CONTROLLERS = {
    "model_mediated": "sim_nodes.teleop.controllers.model_mediated:ModelMediated",
    "direct": "sim_nodes.teleop.controllers.direct:Direct",
    "wave": "sim_nodes.teleop.controllers.wave:Wave",
    "passivity": "sim_nodes.teleop.controllers.passivity:Passivity",
    "none": "sim_nodes.teleop.controllers.direct:NoFeedback",
}


def find_controller(name: str) -> type[Controller]:
    if not is_plugin(name) and name not in CONTROLLERS:
        raise unknown_name("choice", name, [*CONTROLLERS, HINT])
    return load_subclass(CONTROLLERS.get(name, name), Controller)  # type: ignore[type-abstract]


def _checked(name: str) -> str:
    find_controller(spell_plugin(name))
    return spell_plugin(name)


ControllerName = Annotated[str, AfterValidator(_checked)]
