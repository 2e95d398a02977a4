"""One kinematic law for Ackermann, point turn and crab, and its inverse for odometry."""

import math

from sim_nodes.core.jit import Record, subkernel
from sim_nodes.core.vec import inverse, quat, rotate, sub, vec
from sim_nodes.rover.motors import HEALTHY, POSITION, VELOCITY
from sim_nodes.rover.state import CHASSIS, WHEEL_COUNT, Bodies, Machine


@subkernel
def _aim(steer: Record, vx: float, vy: float) -> float:
    """Point a wheel along (vx, vy) or against it, whichever is nearer. Return its rim speed."""
    speed = math.hypot(vx, vy)
    if speed < 1e-9:
        return 0.0
    forward = math.atan2(vy, vx)
    backward = forward - math.copysign(math.pi, forward)
    nearer = abs(backward - steer.reference) < abs(forward - steer.reference) - 1e-3
    reverse = abs(forward) > steer.high or (nearer and abs(backward) <= steer.high)
    steer.mode = POSITION
    steer.target = backward if reverse else forward
    return -speed if reverse else speed


@subkernel
def follow_twist(bodies: Bodies, machine: Machine) -> None:
    """Give each wheel the velocity of its place on the body. Too fast a twist is scaled whole.

    A wheel that is still steering rolls at the part of that velocity which lies along it.
    """
    vx, vy, wz = vec(machine.rig[0].twist)
    excess = 1.0
    for i in range(WHEEL_COUNT):
        place = machine.tyres[i].place
        drive = machine.motors[i]
        steer = machine.motors[WHEEL_COUNT + i]
        rim_speed = _aim(steer, vx - wz * place[1], vy + wz * place[0])
        drive.mode = VELOCITY
        error = steer.target - bodies.qpos[steer.dof + 1]
        drive.target = rim_speed * math.cos(error) / machine.wheel[0].radius
        excess = max(excess, abs(drive.target) / drive.max_speed)
    for i in range(WHEEL_COUNT):
        machine.motors[i].target /= excess


@subkernel
def count_odometry(bodies: Bodies, machine: Machine, dt: float) -> None:
    """Integrate the planar twist that best fits the sound wheels' encoders."""
    rig = machine.rig[0]
    to_chassis = inverse(quat(bodies.xquat[CHASSIS]))
    count = sx = sy = su = sv = moment = spread = 0.0
    for i in range(WHEEL_COUNT):
        tyre, drive = machine.tyres[i], machine.motors[i]
        x, y, _ = rotate(to_chassis, sub(vec(bodies.xpos[tyre.body]), vec(bodies.xpos[CHASSIS])))
        stretch = x - tyre.place[0]
        tyre.place[0], tyre.place[1] = x, y
        if drive.fault == HEALTHY:
            rim = bodies.qvel[drive.dof] * machine.wheel[0].radius
            angle = bodies.qpos[machine.motors[WHEEL_COUNT + i].dof + 1]
            u = rim * math.cos(angle) - stretch / dt
            v = rim * math.sin(angle)
            count += 1
            sx += x
            sy += y
            su += u
            sv += v
            moment += x * v - y * u
            spread += x * x + y * y
    count = max(count, 1.0)
    wz = (moment - (sx * sv - sy * su) / count) / max(spread - (sx * sx + sy * sy) / count, 1e-6)
    vx, vy = (su + wz * sy) / count, (sv - wz * sx) / count
    rig.odometry_twist[0] = vx
    rig.odometry_twist[1] = vy
    rig.odometry_twist[2] = wz
    sin = math.sin(rig.odometry[2])
    cos = math.cos(rig.odometry[2])
    rig.odometry[0] += (vx * cos - vy * sin) * dt
    rig.odometry[1] += (vx * sin + vy * cos) * dt
    rig.odometry[2] += wz * dt
