"""What the wheel-soil kernels take and give.

The wheel's axes are x along its heading on the ground, y to the left and z out of the ground.
"""

from typing import Annotated, NamedTuple

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.records import Record

WONG_REECE = 0
BEKKER = 1
NODES = 8  # along the arc of contact


class SoilValues(Record):
    """A `Soil` under one wheel and one gravity, in SI units, with the constants of `EFFECTS`."""

    n: float
    log_modulus: float  # ln(kc/b + kphi)
    cohesion: float
    tan_friction: float
    shear_modulus: float
    unit_weight: float  # N/m³
    tan_repose: float
    a1: float
    v0: float
    grouser_height: float  # as much of it as counts
    grouser_cover: float  # 1 for closely spaced grousers, 0 for none
    patch_length: float
    rolling_shear: float
    cohesion_arc: float
    cohesion_limit: float
    exit_ratio: float
    burial_drag: float
    burial_depth: float
    sidling: float
    rim_grip: float
    smooth_loss: float
    grouser_burial: float
    full_grouser: float
    skid_grip: float
    grouser_shear: float
    side_loss: float
    slip_sinkage: float
    skid_sinkage: float
    side_sinkage: float
    shedding: float
    settling_radii: float
    grouser_dig: float
    rim_dig: float
    half_dig: float
    dig_radii: float
    deepest_dig: float
    backfill: float
    backfill_radii: float
    backfill_patch: float
    running_off: float
    missing: float
    bulldozing: float
    tread_share: float
    wall_friction: float
    sweeping: float
    spin_sweeping: float
    glancing: float
    giving_way: float
    firmest: float
    reversal_length: float
    slip_length: float
    normal_damping: float
    shear_damping: float


class WheelValues(Record):
    """A `Wheel`, and what the time step allows of its contact."""

    radius: float
    width: float
    model: int
    most_damping: float  # that an explicit step can bear, N s/m
    unloading: float  # the soil's stiffness under a rising wheel, over that under a sinking one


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
    spin: float  # rim travel beyond the hub's whole travel, as a share: + forward
    skid: float  # 0 for a wheel that rolls, 1 for one dragged through the soil
    loosening: float  # sinkage added by slip, as a share of the static sinkage
    side_loosening: float  # the same for sideways motion
    cut: float  # the same for soil that a skidding wheel has pushed away, and so does not press on
    dig: float  # depth of soil that the rim has carried away, m
    pressed: float  # the deepest that it has pressed the soil which it is on, m


class Motion(NamedTuple):
    """How a wheel moves, in its own axes."""

    sinkage: float  # of the rim's lowest point, m
    vx: float  # hub velocity, m/s
    vy: float
    vz: float
    rim_speed: float  # radius times spin, m/s
    yaw_rate: float  # rad/s
    tan_slope: float = 0.0  # of the ground


class Traction(NamedTuple):
    """The soil's wrench on a wheel, about its hub and in its axes."""

    drawbar: float  # along x, N
    side: float  # along y, N
    normal: float  # along z, N
    torque: float  # that resists the spin, N m
    tilt: float  # about x, N m
    twist: float  # about z, N m


@subkernel
def flushed(value: float) -> float:
    """Return 0 for a state that has died away. Subnormal numbers are many times as slow."""
    return 0.0 if abs(value) < 1e-18 else value


@subkernel
def relax(value: float, source: float, rate: float, h: float) -> float:
    """Take an implicit step of length `h` of x′ = source − rate x."""
    return flushed((value + h * source) / (1.0 + h * rate))
