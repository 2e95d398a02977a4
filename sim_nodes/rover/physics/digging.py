"""An arm's tool in the soil: its forces, the trench that it leaves, and what a scoop holds.

Each force is a spring in series with a slider, which gives at the soil's strength. So a tool that
stops is held, and one that is drawn back is let go.
"""

import math

from sim_nodes.core.jit import subkernel
from sim_nodes.core.vec import (
    ZERO,
    Vec,
    add,
    add_scaled,
    dot,
    norm,
    put,
    quat,
    rotate,
    scale,
    unit,
    vec,
)
from sim_nodes.rover.physics.collisions import slide
from sim_nodes.rover.physics.state import Drive, Multibody, Tool, apply_force, point_of, velocity_at
from sim_nodes.soil.cutting import BLADE_FRICTION, bearing_force, cutting_stress
from sim_nodes.soil.state import SoilValues
from sim_nodes.terrain.earthwork import Imprint, cut_row, heap, slump
from sim_nodes.terrain.memory import RUT_CELL, Ruts
from sim_nodes.terrain.window import NO_SOIL, Ground, region_at, surface

_UP = (0.0, 0.0, 1.0)
_BOWL = 0.15  # of a scoop's length squared: the section that its hollow adds
_POURING = 0.3  # s in which what a scoop cannot hold runs out
_CRUMB = 2e-6  # m³
_STROKE = RUT_CELL / 4  # m between cuts in the ground's grid
_HIGHEST_HEAP = 0.5  # m


@subkernel
def _capacity(tool: Tool, soil: SoilValues, edge: Vec, face: Vec) -> float:
    """Return the volume that lies on a scoop, under a slope of repose that rises from its edge."""
    spare = math.atan(soil.tan_friction) - math.asin(-edge[2])
    section = max(math.tan(min(max(spare, -1.0), 0.5)) / 2 + _BOWL, 0.0) * tool.length**2
    upright = face[2] / max(math.sqrt(1 - edge[2] ** 2), 1e-9)
    return tool.scoops * section * tool.width * max(upright, 0.0)


@subkernel
def _drop(ruts: Ruts, soil: SoilValues, x: float, y: float, volume: float, up: Vec) -> None:
    heap(ruts, (x, y), (RUT_CELL / 2, 0.0), (0.0, RUT_CELL / 2), volume / RUT_CELL**2)
    # Only the heap itself is loose: cohesion holds the walls of a trench beside it.
    standing = soil.tan_friction + min(soil.cohesion / (soil.unit_weight * RUT_CELL + 1e-9), 1.0)
    place = Imprint(x, y, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    slump(ruts, place, False, (-up[0] / up[2], -up[1] / up[2]), standing)


@subkernel
def _cut(
    tool: Tool, ruts: Ruts, soil: SoilValues, tip: Vec, below: float, room: float, up: Vec
) -> None:
    """Cut the ground at the tip. What does not go into a scoop is heaped on both sides."""
    course = (tool.course[0], tool.course[1])
    removed = cut_row(ruts, tip[0], tip[1], course, tool.width, below, True)[1] * RUT_CELL**2
    kept = min(removed, max(room, 0.0))
    tool.volume += kept
    aside = tool.width / 2 + 2 * RUT_CELL
    for side in (-aside, aside):
        if removed > kept:
            _drop(
                ruts,
                soil,
                tip[0] - side * course[1],
                tip[1] + side * course[0],
                (removed - kept) / 2,
                up,
            )


@subkernel
def _resist(
    tool: Tool, soil: SoilValues, depth: float, velocity: Vec, face: Vec, rake: float, dt: float
) -> Vec:
    """Return the soil's force on a tool that is `depth` below the ground ahead of it."""
    level, sinking = (velocity[0], velocity[1], 0.0), -dot(velocity, face)
    most = bearing_force(
        soil, depth, tool.area, tool.length * math.sqrt(max(1 - face[2] ** 2, 0.0))
    )
    tool.bearing *= math.exp(-norm(level) * dt / tool.length)  # it leaves what it has pressed
    tool.bearing = min(tool.bearing + tool.stiffness * sinking * dt, most)
    bearing = min(max(tool.bearing + tool.damping * sinking * (tool.bearing > 0), 0.0), most)
    against, down = cutting_stress(soil, depth, rake, norm(level), tool.density)
    limit = tool.width * against + bearing * math.tan(BLADE_FRICTION * math.atan(soil.tan_friction))
    drag = slide(tool.drag, level, _UP, limit, tool.stiffness, tool.damping, dt)
    lift = -tool.width * down * min(norm(drag) / (limit + 1e-12), 1.0) ** 2
    return add_scaled(add_scaled(drag, face, bearing), _UP, lift)


@subkernel
def dig(bodies: Multibody, drive: Drive, ground: Ground, ruts: Ruts, dt: float) -> None:
    """Apply the soil's force to the tool, and the weight of what it holds."""
    tool = drive.tool[0]
    tip, turn = point_of(bodies, tool.body, vec(tool.tip)), quat(bodies.xquat[tool.body])
    (height, up), region = surface(ground, tip[0], tip[1]), region_at(ground, tip[0], tip[1])
    soil = drive.soils[len(drive.hubs) * (1 + max(region, 0))]
    edge, face = rotate(turn, vec(tool.edge)), rotate(turn, vec(tool.face))
    velocity, below = velocity_at(bodies, tool.body, tip), height - tip[2]
    moved = (tip[0] - tool.trail[0], tip[1] - tool.trail[1], 0.0)
    due = norm(moved) >= _STROKE
    if due:
        put(tool.course, unit(moved))
        put(tool.trail, tip)
    course, depth, force = vec(tool.course), 0.0, ZERO
    if below > -_HIGHEST_HEAP and region != NO_SOIL:
        x, y, _ = add_scaled(tip, course, 1.3 * RUT_CELL)
        depth = cut_row(ruts, x, y, (course[0], course[1]), tool.width, below, False)[0]
    room = _capacity(tool, soil, edge, face) - tool.volume
    if depth > 0:
        leading = tool.scoops != 0 and dot(edge, course) > 0.5 * math.sqrt(1 - edge[2] ** 2)
        rake = math.asin(-edge[2]) if leading else math.pi / 2
        force = _resist(
            tool, soil, depth, velocity, face if face[2] > 0 else scale(face, -1.0), rake, dt
        )
        if due and drive.chassis[0].leaves_ruts:
            _cut(tool, ruts, soil, tip, below, room if leading else 0.0, up)
            drive.chassis[0].sweep += _STROKE  # a heap may have come up to meet a link
    else:
        tool.bearing = 0.0
        put(tool.drag, ZERO)
        if room < -_CRUMB and not math.isnan(height):
            poured = min(max(-room * dt / _POURING, _CRUMB), tool.volume)
            tool.volume -= poured
            _drop(ruts, soil, tip[0], tip[1], poured, up)
    put(tool.force, add(vec(bodies.xfrc_applied[tool.body]), force))
    apply_force(
        bodies, tool.body, tip, add_scaled(force, _UP, -tool.volume * soil.unit_weight), ZERO
    )
