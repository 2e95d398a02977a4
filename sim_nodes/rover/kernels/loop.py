"""The stepping loop. Each rover takes steps of its own length, and they begin in order of time.

A rover is moved through its step only when that ends, or when the loop returns. So one on a rock
costs the others nothing, and where the caller stops changes no result.
"""

from sim_nodes.core.convex import Scratch
from sim_nodes.core.jit import Array, kernel, subkernel
from sim_nodes.rover.kernels.crowd import gather_crowd, meet_each_other
from sim_nodes.rover.kernels.pacing import choose_step, signatures, was_commanded
from sim_nodes.rover.kernels.rest import is_asleep
from sim_nodes.rover.kernels.steering import follow_twist
from sim_nodes.rover.kernels.step import accelerate, end_step, meet_terrain, move
from sim_nodes.rover.kernels.vehicle import chassis_at, vehicle_at
from sim_nodes.terrain.memory import TILE

DONE, LEFT_WINDOW, NO_GROUND, DIVERGED = range(4)
_WILDEST_RATE = 1000.0  # m/s or rad/s


@subkernel
def _check(row: Array) -> int:
    rover = vehicle_at(row)
    qpos = rover.bodies.qpos
    centre = rover.drive.chassis[0].centre
    for rate in rover.bodies.qvel:
        if not abs(rate) < _WILDEST_RATE:
            return DIVERGED
    return LEFT_WINDOW if max(abs(qpos[0] - centre[0]), abs(qpos[1] - centre[1])) > TILE else DONE


@kernel
def all_asleep(rows: Array) -> bool:
    for i in range(len(rows)):  # noqa: SIM110
        if not is_asleep(vehicle_at(rows[i]).drive):
            return False
    return True


@subkernel
def _catch_up(row: Array, now: int, tick: float, ending: bool) -> None:
    """Move a rover on to the tick `now`. Its step ends there if it is over, or if `ending`."""
    chassis = chassis_at(row)
    ticks = max(now - chassis.clock, 0)
    move(row, tick, ticks)
    chassis.clock += ticks
    chassis.ticks_taken += ticks
    chassis.since_command += ticks
    chassis.ticks_left = 0 if ending else chassis.ticks_left - ticks
    if chassis.ticks_taken and not chassis.ticks_left:
        end_step(row, now * tick, chassis.ticks_taken * tick)


@subkernel
def _begin_step(
    rows: Array, party: Array, scratch: Scratch, tick: float, now: int, probing: bool
) -> tuple[int, int]:
    """Solve a step for a lone rover or a crowd. Return the outcome, and whom it concerns."""
    ticks, parts = 1_000_000, 1
    for i in party:
        rover = vehicle_at(rows[i])
        if rover.drive.chassis[0].following_twist and not probing:
            follow_twist(rover.bodies, rover.drive)
        own_ticks, own_parts = choose_step(
            rover.bodies, rover.solver, rover.drive, rover.collision, tick
        )
        ticks, parts = min(ticks, own_ticks), max(parts, own_parts)
    dt = ticks * tick / parts
    for part in range(parts):
        for i in party:
            meet_terrain(rows[i], scratch, dt, tick)
        if chassis_at(rows[party[0]]).crowded:
            meet_each_other(rows, party, scratch, dt)
        if probing:
            return DONE, 0
        for i in party:
            if not accelerate(rows[i], dt, tick):
                return NO_GROUND, i
            if parts > 1:  # nobody can stop it within a tick
                move(rows[i], dt, 1)
                end_step(rows[i], now * tick + (part + 1) * dt, dt)
    for i in party:
        chassis = chassis_at(rows[i])
        if parts > 1:
            chassis.clock += 1
            chassis.since_command += 1
        else:
            chassis.ticks_left = ticks
    return DONE, 0


@subkernel
def _line_up(rows: Array, order: Array, tick: float, now: int) -> tuple[int, int]:
    """List any crowd, and then each other rover whose step has ended. Return where each ends."""
    crowd = count = gather_crowd(rows, order)
    for i in range(len(rows)):
        chassis = chassis_at(rows[i])
        if chassis.crowded:
            _catch_up(rows[i], now, tick, True)
        elif not chassis.ticks_left:
            order[count] = i
            count += 1
    return crowd, count


@kernel
def run_steps(
    rows: Array, order: Array, scratch: Scratch, tick: float, first: int, count: int, probing: bool
) -> tuple[int, int, int]:
    """Advance some rovers by `count` ticks, or until something needs Python's attention.

    Args:
        rows: Each rover's `Vehicle`, as addresses.
        order: Scratch, with room for an index of each.
        scratch: For the contacts.
        tick: The world's time step, s.
        first: The ticks that the world has counted so far.
        count: How many more to take.
        probing: Only find the contacts as things stand, and move nothing.

    Returns:
        The outcome, the rover that it concerns, and the number of ticks taken.
    """
    for i in range(len(rows)):
        rover = vehicle_at(rows[i])
        rover.drive.chassis[0].clock = first
        if probing or was_commanded(rover.bodies, rover.drive):
            rover.drive.chassis[0].ticks_left = 0
    outcome, index = DONE, 0
    last = first + count
    while True:
        now = last + 1
        for i in range(len(rows)):
            now = min(now, chassis_at(rows[i]).clock + chassis_at(rows[i]).ticks_left)
        if now > last:
            now = last
            break
        for i in range(len(rows)):
            if chassis_at(rows[i]).clock + chassis_at(rows[i]).ticks_left == now:
                _catch_up(rows[i], now, tick, True)
                if outcome == DONE:
                    outcome, index = _check(rows[i]), i
        if outcome != DONE or now == last or (not probing and all_asleep(rows)):
            break
        crowd, waiting = _line_up(rows, order, tick, now)
        begun = 0
        while begun < waiting and outcome == DONE:
            party = order[begun : max(crowd, begun + 1)]
            outcome, index = _begin_step(rows, party, scratch, tick, now, probing)
            begun += len(party)
        if outcome != DONE or probing:
            break
    for i in range(len(rows)):
        _catch_up(rows[i], now, tick, False)
        rover = vehicle_at(rows[i])
        saved = rover.drive.chassis[0].signatures
        saved[0], saved[1] = signatures(rover.bodies, rover.drive)
    done = count if outcome == DONE else now - first
    return outcome, index, done
