"""The arrays that one rover's kernels work on."""

from typing import Annotated, NamedTuple

from sim_nodes.contact.state import Track
from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.records import Pair, Record, Rows, Triplet
from sim_nodes.core.vec import Vec, add, cross, quat, rotate, sub, vec
from sim_nodes.rover.kernels.motors import MotorState
from sim_nodes.soil.state import ContactState, SoilValues, WheelValues

CHASSIS = 1  # MuJoCo's index of that body
NONE = -1  # in place of an index


class Chassis(Record):
    """What there is one of on a rover."""

    following_twist: bool
    leaves_ruts: bool
    twist: Triplet  # commanded vx, vy, wz
    twist_scale: float  # the share of it that the motors' speeds allow
    odometry: Triplet  # x, y, yaw
    odometry_twist: Triplet
    tow: Triplet  # an outside force, in the map's axes, N
    hitch: Triplet  # where it acts, on the base
    gravity: float  # m/s²
    wheel_load: float  # one wheel's even share of the weight, N
    reach: float  # from the base to the rover's farthest point, m
    centre: Pair  # of its window
    sweep: float  # a bound on how far any of its points has moved, m
    look_at: float  # the sweep at which one of its colliders could first touch the terrain
    meet_at: float  # the same for another rover
    crowded: bool  # whether it takes this step together with any rovers near it
    horizon: float  # the sweep that it might reach by the end of its next step
    sweep_rate: float  # m/s
    longest_step: float  # s, or 0 where the step is fixed
    smooth_step: float  # the longest that its recent accelerations allow, s
    last_step: float  # s
    clock: int  # the tick to which it has been moved
    ticks_taken: int  # of the step that is under way
    ticks_left: int
    signatures: Annotated[Array, 2, "i8"]  # of its targets, and of all else, when it last stopped
    since_command: int  # ticks
    command_gap: int  # between the last two
    odometry_rate: Triplet  # in the map's axes
    rested: float  # for how long it has been told nothing and has not moved, s
    speed_on_solid: float  # of the fastest collider that touches one, m/s
    striking: float  # the fastest that the force in one of those changes, N/s
    slides_on_solid: bool  # at any contact
    scraping: float  # for how much longer it counts as sliding on a steep face, s
    belly_force: float  # on all but the wheels and ball casters, N
    tallest_rock: float  # among those touched in the last step, m
    # Since the start:
    distance: float  # along its path, up to `waypoint`, m
    waypoint: Triplet  # where the base was when the path was last extended
    moved: float  # since then, shaking included, m
    moved_sliding: float  # the part of that which no wheel rolled
    stride: float  # m from the waypoint at which the path is extended
    ahead: float  # along its own x, less any way back, m
    # Means over the driven wheels, in the direction that each was told to roll, m:
    commanded: float  # the rim travel that was asked for
    rolled: float  # that the motors gave
    advanced: float  # the hubs' travel
    speed: float  # along the ground, smoothed, m/s
    top_speed: float
    slid: float  # m that no wheel rolled, but for skids that slowed it
    skid_speed: float  # below which a skid counts as braking, m/s
    skidding: bool  # whether it is braking so now
    most_sideslip: float  # the sine of it, while it moved fast
    sideways: float  # for how long it has been spinning out, s
    last_slide: float  # the time at which it last slid, s
    # Onsets, as (time, x, y). The time is 0 while there has been none.
    overturned: Triplet  # the first
    spun_out: Triplet  # the first that lasted, or the present one
    grounded: Triplet  # of the present spell on its belly
    sliding: Triplet  # of the slide that passed the limit, or else the latest
    least_uprightness: float  # cosine of the greatest tilt
    deepest_sinkage: float  # m
    slip_sum: float  # over the time that each wheel turned, s
    slip_count: float


class Hub(Track):
    """A wheel's place in the mechanism, and the ground that it is on."""

    body: int
    dof: int
    drive: int  # index of its servo, or NONE
    steer: int
    caster: bool
    articulated: bool  # whether its steering joint turns a whole axle, or several
    waist: Pair  # that joint's place in the base frame, m
    lead: float  # by which those axles are ahead of it, m
    drive_sense: float  # 1 if the joint's positive turn rolls it forward, else -1
    steer_sense: float  # 1 if the joint's positive turn is anticlockwise, else -1
    toe: float  # its heading with the steering at zero, rad
    axle: Triplet  # to the left, in its body's axes
    place: Pair  # in the base frame, m
    slip_speed: float  # of its rim over its hub, in the step before, m/s


class ColliderState(Record):
    """A convex part, in its body's axes. The first ones are the wheels."""

    body: int
    first_point: int
    end_point: int
    first_plane: int
    end_plane: int
    first_face: int
    end_face: int
    radius: float  # of a cylinder; 0 for a hull
    centre: Triplet  # of the sphere around it
    bound: float  # that sphere's radius
    friction: float  # the most that it has
    glides: bool  # whether it is meant to bear on the ground
    outline: float  # the most area that it shows from any side, m²
    stiffness: float  # the most that the time step bears, N/m
    damping: float  # N s/m
    solids_at: float  # the sweep at which it could first touch a solid
    soil_at: float  # and the soil
    clear_at: float  # and a solid that it does not touch now
    depth: float  # in the soil, m
    soil_friction: Triplet  # the force in the spring before the slider, N


class Face(Record):
    """A small piece of a collider's surface, which the soil presses on."""

    point: Triplet
    normal: Triplet
    area: float


class FaceState(Record):
    depth: float  # in the soil, m
    up: Triplet  # the ground's normal, while it is in the ground
    soil_at: float  # the sweep before which it cannot be


class BodyContact(Record):
    """Between a collider and a solid, or another rover's collider."""

    age: int  # steps since they last touched
    collider: int
    other: int
    depth: float
    normal: Triplet  # out of the other
    point: Triplet
    friction: Triplet  # the force in the spring before the slider, N


class ArmTool(Record):
    """What an arm holds. Its shape is in its body's axes."""

    body: int
    tip: Triplet
    edge: Triplet  # the way that it points
    face: Triplet  # into its underside
    lateral: Triplet  # along its width
    width: float
    height: float  # over which soil flows
    length: float  # of the underside
    area: float
    sharp: bool  # whether it has a cutting edge
    scoops: bool
    stiffness: float  # N/m
    damping: float  # N s/m
    density: float  # of the soil, kg/m³
    trail: Triplet  # where its tip last cut the ground
    wake: Triplet  # a point that the tip tows, half a stroke behind it
    course: Triplet  # the level direction in which it last towed that
    bearing: float  # the force in the spring under it, N; negative over its own dent
    drag: Triplet  # that in the level one
    depth: float  # in the ground ahead of it, m
    height_above: float  # of its tip over the undisturbed ground, m
    pile: float  # volume of loose soil ahead of it, m³
    pile_height: float  # of that at its face, m
    volume: float  # of soil in it, m³
    force: Triplet  # of soil and rocks on it, in the map, N
    load: Annotated[Array, 6]  # an outside force and torque at its tip, in the map
    peak_force: float  # since the start, N
    deepest: float  # of its tip below the undisturbed ground, since the start, m


class JointValues(Record):
    """What the stepping needs of each joint but the base's."""

    parent: int  # the joint that carries it, or NONE
    is_last: bool  # whether it carries no other
    lever: float  # how far a collider moves for each unit that it does
    low: float  # its own stops, which a motor's joint does not have
    high: float
    stiffness: float  # of its spring
    damping: float


class StepSolver(NamedTuple):
    """More of MuJoCo's arrays: the mass matrix in its sparse rows, and what is solved with it."""

    mass: Array
    row_start: Array
    row_length: Array
    columns: Array
    cdof: Array
    qfrc_bias: Array
    qacc: Array
    qacc_warmstart: Array
    jacobian: Array  # scratch


class Multibody(NamedTuple):
    """Views of MuJoCo's own arrays, under its names, and the outside forces on its bodies."""

    qpos: Array
    qvel: Array
    qfrc_applied: Array
    xpos: Array
    xquat: Array
    xipos: Array
    cvel: Array
    subtree_com: Array
    wrenches: Array  # as `xfrc_applied`, for which MuJoCo would build a whole Jacobian each


class DriveState(NamedTuple):
    chassis: Rows[Chassis]  # one row
    servos: Rows[MotorState]
    hubs: Rows[Hub]
    sizes: Rows[WheelValues]
    contact_states: Rows[ContactState]
    soils: Rows[SoilValues]  # under each wheel, and then for each wheel that of each region
    soil_values: Array  # the same memory, as a matrix
    joints: Rows[JointValues]
    tool: Rows[ArmTool]  # one row, or none


class CollisionState(NamedTuple):
    colliders: Rows[ColliderState]
    points: Array
    planes: Array
    faces: Rows[Face]
    face_states: Rows[FaceState]
    contacts: Rows[BodyContact]


@subkernel
def spin_of(bodies: Multibody, body: int) -> Vec:
    return vec(bodies.cvel[body])


@subkernel
def point_of(bodies: Multibody, body: int, own: Vec) -> Vec:
    """Return where a point of a body is in the map."""
    return add(vec(bodies.xpos[body]), rotate(quat(bodies.xquat[body]), own))


@subkernel
def velocity_at(bodies: Multibody, body: int, point: Vec) -> Vec:
    """Return the velocity of a body's material point, all in the map's axes."""
    arm = sub(point, vec(bodies.subtree_com[CHASSIS]))
    return add(vec(bodies.cvel[body, 3:]), cross(spin_of(bodies, body), arm))


@subkernel
def apply_force(bodies: Multibody, body: int, point: Vec, force: Vec, torque: Vec) -> None:
    moment = add(torque, cross(sub(point, vec(bodies.xipos[body])), force))
    for axis in range(3):
        bodies.wrenches[body, axis] += force[axis]
        bodies.wrenches[body, 3 + axis] += moment[axis]
