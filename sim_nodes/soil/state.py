"""What the wheel-soil kernels take and give.

The wheel's axes are x along its heading on the ground, y to the left and z out of the ground.
"""

from typing import Annotated, NamedTuple

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.records import Record

WONG_REECE, BEKKER = 0, 1
NODES = 8  # along the arc of contact
EXTENSIONS = (
    "exit_ratio",
    "slip_sinkage",
    "skid_sinkage",
    "side_sinkage",
    "smooth_loss",
    "side_loss",
    "grouser_shear",
    "grouser_dig",
    "rim_dig",
    "backfill",
    "bulldozing",
)


class SoilValues(Record):
    """A `Soil`, for one wheel's width and one gravity."""

    n: float
    log_modulus: float  # of kc/b + kphi
    cohesion: float
    tan_friction: float
    shear_modulus: float
    unit_weight: float
    tan_repose: float
    extended: float  # 0 for the textbook model, and else 1
    exit_ratio: float
    slip_sinkage: float
    skid_sinkage: float
    side_sinkage: float
    smooth_loss: float
    side_loss: float
    grouser_shear: float
    grouser_dig: float
    rim_dig: float
    backfill: float
    bulldozing: float
    a1: float
    v0: float


class WheelValues(Record):
    radius: float
    width: float
    grouser_height: float
    model: int
    most_damping: float  # that an explicit step can bear, N s/m
    unloading: (
        float  # the soil's stiffness under a wheel that rises, over that under one that sinks
    )


class ContactState(Record):
    """What the soil under one wheel remembers. Each share runs from -1 or 0 to 1."""

    along: Annotated[Array, NODES]  # mobilised share of the strength at each node
    across: Annotated[Array, NODES]
    twist: float  # the same for turning about z
    lead: float  # +1 with the pressure ahead of the axle, -1 with it behind
    drift: float  # +1 for a hub that goes to the left, -1 to the right
    tread_push: float  # share of the passive force on the tread: + ahead, - behind
    side_push: float  # and on a side face: + left, - right
    slip: float  # driving slip
    slip_sign: float  # rim travel beyond the hub's along x, as a share: + forward
    spin: float  # rim travel beyond the hub's whole travel, as a share: + forward
    skid: float  # 0 for a wheel that rolls, 1 for one dragged through the soil
    loosening: float  # sinkage added by slip, as a share of the static sinkage
    side_loosening: float  # the same for sideways motion
    cut: float  # the same for soil that a skidding wheel has pushed away, and so does not press on
    dig: float  # depth of soil that the rim has carried away, m
    pressed: float  # the deepest that it has pressed the soil which it is on, m


class Motion(NamedTuple):
    sinkage: float  # of the rim's lowest point, m
    vx: float  # hub velocity, m/s
    vy: float
    vz: float
    rim_speed: float  # radius times spin, m/s
    yaw_rate: float  # rad/s
    tan_slope: float = 0.0  # of the ground


class Traction(NamedTuple):
    drawbar: float  # on the hub, N
    side: float
    normal: float
    torque: float  # that resists the spin, N m
    tilt: float  # about x, N m
    twist: float  # about z, N m


@subkernel
def relax(value: float, source: float, rate: float, h: float) -> float:
    """Take an implicit step of x′ = source − rate x."""
    return (value + h * source) / (1.0 + h * rate)
