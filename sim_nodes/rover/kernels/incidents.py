"""Watches a rover's true state at every step, and notes when and where trouble begins."""

import math

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.vec import ZERO, add, add_scaled, dot, norm, put, quat, rotate, vec
from sim_nodes.rover.kernels.state import DriveState, Multibody, point_of, velocity_at
from sim_nodes.terrain.window import Ground, surface

OVERTURNED = math.radians(60)  # between the body's up and the ground's
GROUNDED = 0.25  # share of the weight on all but the wheels
MOST_SLID = 1.0  # m
SPIN_OUT = math.radians(30)  # of sideslip
SPIN_OUT_SPEED = 0.5  # m/s below which sideslip is only drift
SPIN_OUT_TIME = 0.5  # s

_LEANING = math.radians(14)  # from the vertical: less is no overturn, on ground of up to 45°
_SLIDING = 0.005  # m/s
_SAME_SLIDE = 2.0  # s


@subkernel
def _begin(onset: Array, bodies: Multibody, now: float) -> None:
    if not onset[0]:
        put(onset, (now, bodies.qpos[0], bodies.qpos[1]))


@subkernel
def _is_overturned(bodies: Multibody, ground: Ground) -> bool:
    body_up = rotate(quat(bodies.qpos[3:]), (0.0, 0.0, 1.0))
    if not body_up[2] < math.cos(_LEANING):
        return False
    up = surface(ground, bodies.xpos[1, 0], bodies.xpos[1, 1])[1]
    return (dot(body_up, up) if up[2] > 0.7 else body_up[2]) < math.cos(OVERTURNED)


@subkernel
def _is_grounded(bodies: Multibody, drive: DriveState) -> bool:
    least = GROUNDED * drive.chassis[0].wheel_load * len(drive.hubs)
    if not drive.chassis[0].belly_force > least:
        return False
    carried = 0.0
    for body in range(len(bodies.wrenches)):
        carried += bodies.wrenches[body, 2]
    for i in range(len(drive.hubs)):
        carried -= bodies.wrenches[drive.hubs[i].body, 2]
    return carried > least


@subkernel
def _sideslip(bodies: Multibody, drive: DriveState) -> float:
    """Return the sine of the angle between the wheels' mean velocity and the way that they roll.

    So crabbing and turning on the spot have none. It is NaN while no wheel carries any load.
    """
    body_up = rotate(quat(bodies.qpos[3:]), (0.0, 0.0, 1.0))
    total = across = ZERO
    load = 0.0
    for i in range(len(drive.hubs)):
        hub = drive.hubs[i]
        velocity = velocity_at(bodies, hub.body, vec(bodies.xpos[hub.body]))
        velocity = add_scaled(velocity, body_up, -dot(velocity, body_up))
        axle = rotate(quat(bodies.xquat[hub.body]), vec(hub.axle))
        total = add(total, velocity)
        across = add_scaled(across, axle, dot(velocity, axle))
        load += bodies.wrenches[hub.body, 2]
    if norm(total) < SPIN_OUT_SPEED * len(drive.hubs):
        return 0.0
    return min(norm(across) / norm(total), 1.0) if load > 0 else math.nan


@subkernel
def _watch_sideslip(bodies: Multibody, drive: DriveState, now: float, dt: float) -> None:
    chassis = drive.chassis[0]
    sideslip = _sideslip(bodies, drive) if chassis.speed > SPIN_OUT_SPEED / 2 else 0.0
    if math.isnan(sideslip):
        return
    chassis.most_sideslip = max(chassis.most_sideslip, sideslip)
    if sideslip > math.sin(SPIN_OUT):
        _begin(chassis.spun_out, bodies, now)
        chassis.sideways += dt
    elif chassis.sideways < SPIN_OUT_TIME:
        chassis.sideways = chassis.spun_out[0] = 0.0


@subkernel
def watch(
    bodies: Multibody, drive: DriveState, ground: Ground, sliding: float, now: float, dt: float
) -> None:
    """`sliding` is the speed that no wheel rolls and no brake slows, m/s."""
    chassis = drive.chassis[0]
    if _is_overturned(bodies, ground):
        _begin(chassis.overturned, bodies, now)
    if _is_grounded(bodies, drive):
        _begin(chassis.grounded, bodies, now)
    else:
        chassis.grounded[0] = 0.0
    if sliding > _SLIDING and chassis.slid <= MOST_SLID:
        if now - chassis.last_slide > _SAME_SLIDE:
            chassis.sliding[0] = 0.0
        _begin(chassis.sliding, bodies, now)
        chassis.last_slide = now
    _watch_sideslip(bodies, drive, now, dt)
    if len(drive.tool):
        tool = drive.tool[0]
        tip = point_of(bodies, tool.body, vec(tool.tip))
        depth = surface(ground, tip[0], tip[1])[0] - tip[2]
        if depth > tool.deepest:
            tool.deepest = depth
        tool.peak_force = max(tool.peak_force, norm(vec(tool.force)))
