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
    """A `Soil` under one wheel, scaled to the run's gravity.

    Attributes:
        n: Bekker's sinkage exponent.
        log_modulus: ln(kc/b + kphi), so that the pressure at a depth z is exp(this) zⁿ, Pa.
        cohesion: Pa.
        tan_friction: The tangent of the angle of internal friction.
        shear_modulus: Janosi's K, m.
        unit_weight: Density times gravity, N/m³.
        density: kg/m³.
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
    density: float
    tan_repose: float
    grouser_height: float
    a1: float
    v0: float
    giving_way: float  # the share of tan_repose over which a slope gives way, or 0
    support: float  # the load at rest at a sinkage z is this times z^(n + 1/2)
    shear_length: float  # the sliding that mobilises a resting wheel's grip, m
    shear_damping: float  # over the shear's stiffness, s
    # The load-number law's. Those that are not explained here are in `constants.py`.
    rolling_radius: float  # m
    grip: float  # the friction coefficient of this rim with its grousers
    bond: float  # the shear force that cohesion gives, N
    critical_load: float  # on the level, N
    dug_depth: float  # the layer that a slipping rim carries away, m
    backfill_depth: float  # of a hole into which half of that falls back, m
    trench_depth: float  # that gives half of `trench_thrust`, m
    slip_scale: float
    rolling_resistance: float
    overload_loss: float
    trench_thrust: float
    ploughing_sinkage: float
    sideways_sinkage: float
    shedding: float
    tread_pressure: float
    side_sweeping: float
    spin_sweeping: float
    wall_friction: float
    parameters: Annotated[Array, OWN_VALUES]


class WheelValues(Record):
    """A `Wheel`, and what the time step allows of its contact.

    Attributes:
        radius: To the rim, m.
        width: Of the tread, m.
        stiffness: Radial, N/m, or 0 for a rigid wheel.
        hysteresis: The share of the work of flexing it that is lost.
        most_damping: The most that an explicit step of this wheel bears, N s/m.
        unloading: The soil's stiffness under a rising wheel, over that under a sinking one.
    """

    radius: float
    width: float
    stiffness: float
    hysteresis: float
    most_damping: float
    unloading: float
    law: int  # the address of the compiled law


class ContactState(Record):
    """What the soil under one wheel remembers between steps. Snapshots include it.

    Attributes:
        memory: 8 values for your law, which start at zero. The other fields are our laws'.
    """

    # Each share runs from -1 or 0 to 1.

    along: Annotated[Array, NODES]  # mobilised share of the strength; the textbook's, at each node
    across: Annotated[Array, NODES]
    twist: float  # the same for turning about z
    lead: float  # the hub's direction of travel: +1 forward, -1 backward
    drift: float  # +1 for a hub that goes to the left, -1 to the right
    rolling: float  # +1 for a rim that turns forward
    tread_push: float  # how hard the tread ploughs, up to 2: + ahead, - behind
    side_push: float  # the same for a side, up to 1: + left, - right
    slip: float  # driving slip
    spin: float  # rim travel beyond the hub's whole travel, as a share: + forward
    skid: float  # 0 for a wheel that rolls, 1 for one dragged through the soil
    rubbing: float  # the rim's share of how fast a side of the wheel slides over the soil
    ploughing: float  # sinkage added by that, over the sinkage at rest
    dig: float  # depth of soil that the rim has carried away, m
    pressed: float  # the deepest that it has pressed the soil which it is on, m
    deflection: float  # of a compliant wheel, m
    stiffness: float  # of the normal force as it stands, N/m
    damping: float  # N s/m
    gripping: float  # the same for the forces along the ground, if the law says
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
