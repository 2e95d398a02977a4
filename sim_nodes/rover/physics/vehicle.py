"""All that the loop needs of one rover, which reaches it as a row of addresses."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.views import viewer
from sim_nodes.rover.physics.motors import Servo
from sim_nodes.rover.physics.state import (
    Chassis,
    Collider,
    Contact,
    Drive,
    Face,
    Hub,
    Multibody,
    Shell,
    Tool,
)
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues
from sim_nodes.terrain.memory import Ruts, SoilMemory
from sim_nodes.terrain.solids import Solid, Solids
from sim_nodes.terrain.window import Ground


class Vehicle(NamedTuple):
    model: int  # addresses of mjModel and mjData
    data: int
    bodies: Multibody
    drive: Drive
    shell: Shell
    solids: Solids
    ground: Ground
    ruts: Ruts


def _example() -> Vehicle:
    row, matrix = np.zeros(1), np.zeros((1, 1))
    records = (
        Chassis.zeros(1),
        Servo.zeros(1),
        Hub.zeros(1),
        WheelValues.zeros(1),
        ContactState.zeros(1),
    )
    return Vehicle(
        0,
        0,
        Multibody(row, row, row, matrix, matrix, matrix, matrix, matrix, matrix),
        Drive(*records, SoilValues.zeros(1), matrix, row, Tool.zeros(1)),
        Shell(Collider.zeros(1), matrix, matrix, Face.zeros(1), Contact.zeros(1)),
        Solids(Solid.zeros(1), matrix, matrix, np.zeros((1, 1, 1))),
        Ground(0.0, 0.0, matrix, matrix.astype(np.int32)),
        Ruts(0.0, 0.0, matrix.astype(np.int64), SoilMemory().pool, SoilMemory().waiting),
    )


vehicle_at = viewer(_example())
