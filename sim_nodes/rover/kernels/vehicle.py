"""All that the loop needs of one rover, which reaches it as a row of addresses."""

from typing import NamedTuple

import numpy as np

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.views import viewer
from sim_nodes.rover.kernels.motors import MotorState
from sim_nodes.rover.kernels.state import (
    ArmTool,
    BodyContact,
    Chassis,
    ColliderState,
    CollisionState,
    DriveState,
    Face,
    FaceState,
    Hub,
    JointValues,
    Multibody,
    StepSolver,
)
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues
from sim_nodes.terrain.memory import Ruts, SoilMemory
from sim_nodes.terrain.solids import Solid, Solids
from sim_nodes.terrain.window import Ground


class Vehicle(NamedTuple):
    model: int  # addresses of mjModel and mjData
    data: int
    bodies: Multibody
    solver: StepSolver
    drive: DriveState
    collision: CollisionState
    solids: Solids
    ground: Ground
    ruts: Ruts


def _example() -> Vehicle:
    row = np.zeros(1)
    matrix = np.zeros((1, 1))
    indices = np.zeros(1, np.int32)
    records = (
        Chassis.zeros(1),
        MotorState.zeros(1),
        Hub.zeros(1),
        WheelValues.zeros(1),
        ContactState.zeros(1),
    )
    return Vehicle(
        0,
        0,
        Multibody(row, row, row, matrix, matrix, matrix, matrix, matrix, matrix),
        StepSolver(row, indices, indices, indices, matrix, row, row, row, matrix),
        DriveState(*records, SoilValues.zeros(1), matrix, JointValues.zeros(1), ArmTool.zeros(1)),
        CollisionState(
            ColliderState.zeros(1),
            matrix,
            matrix,
            Face.zeros(1),
            FaceState.zeros(1),
            BodyContact.zeros(1),
        ),
        Solids(Solid.zeros(1), matrix, matrix, np.zeros((1, 1, 1))),
        Ground(0.0, 0.0, matrix, matrix.astype(np.int32)),
        SoilMemory().view(0.0, 0.0, matrix.astype(np.int64)),
    )


vehicle_at = viewer(_example())


@subkernel
def chassis_at(row: Array) -> Chassis:
    return vehicle_at(row).drive.chassis[0]
