"""What users write to ask for a traverse."""

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.rover import RoverConfig
from sim_nodes.rover.navigation import NavigatorConfig
from sim_nodes.terrain.config import Place

_WIDEST = 20_000.0  # m


class Goal(Place):
    """A place on the way."""

    stay_hours: float = number(0.0, 0, 2000, "for which it parks there, at least")


class Mission(RoverConfig, NavigatorConfig):
    goals: tuple[Goal, ...] = Field(min_length=1, max_length=50, description="in their order")
    least_charge: float = number(0.2, 0.02, 1, "share of the battery that must always be left")
    within_hours: float = number(72.0, 0.01, 2400, "by when the last stay must have ended")
    tolerance: float = number(0.25, 0.005, 5, "how near a goal counts as there, m")

    @model_validator(mode="after")
    def _is_for_one_rover(self) -> Self:
        if self.rovers:
            raise InputError("rovers: a traverse is of one `rover`")
        if np.ptp(self.places, axis=0).max() > _WIDEST:
            raise InputError(f"goals: may span at most {_WIDEST:g} m")
        return self

    @property
    def places(self) -> Array:
        """The start and then each goal, as rows of (x, y)."""
        return np.array([(self.start.x, self.start.y), *((goal.x, goal.y) for goal in self.goals)])
