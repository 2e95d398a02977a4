"""What the wheel-soil kernels take and give.

The wheel's axes are x along its heading on the ground, y to the left and z out of the ground.
"""

from typing import Annotated, NamedTuple, Protocol

import numba

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.records import Record

OWN_VALUES = 8  # that a user's law may take as parameters, and keep as memory
NODES = 8  # along the arc of contact


class SoilValues(Record):
    """A `Soil` under one wheel, scaled to the run's gravity. It has each effect's constants too.

    Attributes:
        n: Bekker's sinkage exponent.
        log_modulus: ln(kc/b + kphi), so that the pressure at a depth z is exp(this) zⁿ, Pa.
        cohesion: Pa.
        tan_friction: The tangent of the angle of internal friction.
        shear_modulus: Janosi's K, m.
        unit_weight: Density times gravity, N/m³.
        tan_repose: The tangent of the steepest slope that it holds.
        grouser_height: Of the wheel's grousers, m.
        parameters: The soil's `parameters`, filled up to 8 with zeros.
    """

    n: float
    log_modulus: float
    cohesion: float
    tan_friction: float
    shear_modulus: float
    unit_weight: float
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
    parameters: Annotated[Array, OWN_VALUES]


class WheelValues(Record):
    """A `Wheel`, and what the time step allows of its contact.

    Attributes:
        radius: To the rim, m.
        width: Of the tread, m.
        most_damping: The most that an explicit step of this wheel bears, N s/m.
        unloading: The soil's stiffness under a rising wheel, over that under a sinking one.
    """

    radius: float
    width: float
    closed_form: bool  # Bekker's, in place of the integral over the arc
    most_damping: float
    unloading: float
    law: int  # the address of the compiled law


class ContactState(Record):
    """What the soil under one wheel remembers between steps. Snapshots include it.

    Attributes:
        memory: 8 values for your law, which start at zero. The other fields are our law's.
    """

    # Each share runs from -1 or 0 to 1.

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
    memory: Annotated[Array, OWN_VALUES]


class Motion(NamedTuple):
    """How a wheel moves, with x along its heading, y to its left and z out of the ground.

    Attributes:
        sinkage: Of the rim's lowest point, m. It is negative in the air.
        vx: The hub's velocity along x, m/s.
        vy: The same along y.
        vz: The same along z.
        rim_speed: Radius times spin, positive when it rolls forward, m/s.
        yaw_rate: About z, rad/s.
        tan_slope: The tangent of the ground's slope.
    """

    sinkage: float
    vx: float
    vy: float
    vz: float
    rim_speed: float
    yaw_rate: float
    tan_slope: float = 0.0


class Traction(NamedTuple):
    """The soil's wrench on a wheel, about its hub and in the axes of `Motion`. All are floats.

    Attributes:
        drawbar: Along x: thrust less motion resistance, N.
        side: Along y, N.
        normal: Along z, N.
        torque: That resists a forward spin, N m.
        tilt: About x, N m.
        twist: About z, N m.
    """

    drawbar: float
    side: float
    normal: float
    torque: float
    tilt: float
    twist: float


class SoilLaw(Protocol):
    """The signature of a wheel-soil law: a Numba function, named in a file under `model`.

    It is called for each wheel at every time step, also in the air and at rest, so it must not
    divide by a speed. If it raises or gives NaN, the run ends as diverged. The testbed and the
    planner call it once with `dt` = 1e12 s for the steady state. So advance any state
    x′ = a − b x implicitly, as x = (x + a dt) / (1 + b dt).

    Args:
        soil: The soil under this wheel.
        wheel: Its size.
        state: What it remembers, to be changed in place.
        motion: How it moves, and how deep it is.
        firmness: The factor on the pressure: 1 on fresh soil, and more in a rut.
        dt: The time step, s.
    """

    def __call__(
        self,
        soil: SoilValues,
        wheel: WheelValues,
        state: ContactState,
        motion: Motion,
        firmness: float,
        dt: float,
    ) -> Traction: ...


SIGNATURE = numba.types.NamedUniTuple(numba.float64, len(Traction._fields), Traction)(
    *(numba.from_dtype(record.layout) for record in (SoilValues, WheelValues, ContactState)),
    numba.types.NamedUniTuple(numba.float64, len(Motion._fields), Motion),
    numba.float64,
    numba.float64,
)


@subkernel
def flushed(value: float) -> float:
    """Return 0 for a state that has died away. Subnormal numbers are many times as slow."""
    return 0.0 if abs(value) < 1e-18 else value


@subkernel
def relax(value: float, source: float, rate: float, h: float) -> float:
    """Take an implicit step of length `h` of x′ = source − rate x."""
    return flushed((value + h * source) / (1.0 + h * rate))
