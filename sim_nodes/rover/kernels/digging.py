"""An arm's tool in the soil: its forces, its trench, the pile that it pushes, and what it holds.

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
    cross,
    dot,
    norm,
    put,
    quat,
    rotate,
    scale,
    unit,
    vec,
)
from sim_nodes.rover.kernels.collisions import slide
from sim_nodes.rover.kernels.state import (
    ArmTool,
    DriveState,
    Multibody,
    apply_force,
    point_of,
    velocity_at,
)
from sim_nodes.soil.cutting import BLADE_FRICTION, bearing_force, cutting_force
from sim_nodes.soil.state import SoilValues
from sim_nodes.terrain.earthwork import Edge, Imprint, cut_row, heap, pile_ahead, slump, soil_before
from sim_nodes.terrain.memory import RUT_CELL, Ruts
from sim_nodes.terrain.window import NO_SOIL, Ground, region_at, surface

_UP = (0.0, 0.0, 1.0)
_BOWL = 0.15  # of a scoop's length squared: the section that its hollow adds
_POURING = 0.3  # s in which what a scoop cannot hold runs out
_CRUMB = 2e-6  # m³
_STROKE = RUT_CELL / 4  # m between cuts in the ground's grid
_LOOK = 1.3 * RUT_CELL  # m ahead of the tip, where the ground has not been cut yet
_HIGHEST_HEAP = 1.0  # m
_STEEPEST_CHUTE = 1.2  # rad of rake and friction, up which a scoop's load is pushed


@subkernel
def _capacity(tool: ArmTool, soil: SoilValues, edge: Vec, face: Vec) -> float:
    """Return the volume that lies on a scoop, under a slope of repose that rises from its edge."""
    spare = math.atan(soil.tan_friction) - math.asin(-edge[2])
    section = max(math.tan(min(max(spare, -1.0), 0.5)) / 2 + _BOWL, 0.0) * tool.length**2
    upright = face[2] / max(math.sqrt(1 - edge[2] ** 2), 1e-9)
    return tool.scoops * section * tool.width * max(upright, 0.0)


@subkernel
def _settle(ruts: Ruts, soil: SoilValues, place: Imprint, holds: bool, up: Vec) -> None:
    """Let heaps slump to repose. Cohesion holds the walls of a trench steeper than that."""
    standing = soil.tan_friction + min(soil.cohesion / (soil.unit_weight * RUT_CELL + 1e-9), 1.0)
    slump(ruts, place, holds, (-up[0] / up[2], -up[1] / up[2]), soil.tan_friction, standing)


@subkernel
def _cut(tool: ArmTool, ruts: Ruts, soil: SoilValues, row: Edge, room: float, up: Vec) -> None:
    """Cut the ground at the tip. What does not go into a scoop is pushed ahead, and spills."""
    removed = cut_row(ruts, row, tool.height)
    kept = min(removed, max(room, 0.0) / RUT_CELL**2)
    tool.volume += kept * RUT_CELL**2
    if removed > kept:
        dx = row.course_x * RUT_CELL
        dy = row.course_y * RUT_CELL
        wide = (-row.course_y * row.width / 2, row.course_x * row.width / 2)
        heap(ruts, (row.x + 1.3 * dx, row.y + 1.3 * dy), (0.0, 0.0), wide, removed - kept)
        behind = Imprint(
            row.x - dx, row.y - dy, row.course_x, row.course_y, RUT_CELL, row.width / 2, 0.0, 0.0
        )
        _settle(ruts, soil, behind, True, up)


@subkernel
def _bear(
    tool: ArmTool, soil: SoilValues, depth: float, velocity: Vec, face: Vec, rubs: bool, dt: float
) -> float:
    """Return the force on a tool's underside, N.

    A blunt tool rides on the soil that it meets, as far as its underside is long beside its depth.
    Behind a cutting edge, the underside clears the soil.
    """
    rise = tool.length * math.sqrt(max(1 - face[2] ** 2, 0.0))
    most = bearing_force(soil, depth, tool.area, rise)
    sinking = -dot(velocity, face)
    renewed = 1 - math.exp(-math.hypot(velocity[0], velocity[1]) * dt / tool.length)
    riding = tool.length**2 / (tool.length**2 + depth**2) if rubs else 0.0
    tool.bearing += renewed * (riding * most - tool.bearing)
    tool.bearing = min(tool.bearing + tool.stiffness * sinking * dt, most)
    return min(max(tool.bearing + tool.damping * sinking * (tool.bearing > 0), 0.0), most)


@subkernel
def _resist(
    tool: ArmTool,
    soil: SoilValues,
    width: float,
    rake: float,
    bearing: float,
    velocity: Vec,
    dt: float,
) -> Vec:
    """Return the force of the wedge, the pile, a scoop's load and the underside's friction."""
    level = (velocity[0], velocity[1], 0.0)
    momentum = tool.density * dot(level, level)
    against, down = cutting_force(soil, width, tool.depth, rake, tool.pile, momentum)
    if tool.pile > 0:  # a wedge may fail inside a large heap, and leave the rest of it lying
        inside = cutting_force(soil, width, tool.depth + tool.pile_height, rake, 0.0, momentum)
        if inside[0] < against:
            against, down = inside
    friction = BLADE_FRICTION * math.atan(soil.tan_friction)
    load = tool.volume * soil.unit_weight * math.tan(min(rake + friction, _STEEPEST_CHUTE))
    limit = against + load + bearing * math.tan(friction)
    drag = slide(tool.drag, level, _UP, limit, tool.stiffness, tool.damping, dt)
    return add_scaled(drag, _UP, -down * min(norm(drag) / (limit + 1e-12), 1.0) ** 2)


@subkernel
def dig(bodies: Multibody, drive: DriveState, ground: Ground, ruts: Ruts, dt: float) -> None:
    """Apply the soil's force to the tool, and the weight of what it holds."""
    tool = drive.tool[0]
    tip = point_of(bodies, tool.body, vec(tool.tip))
    orientation = quat(bodies.xquat[tool.body])
    height, up = surface(ground, tip[0], tip[1])
    region = region_at(ground, tip[0], tip[1])
    soil = drive.soils[len(drive.hubs) * (1 + max(region, 0))]
    edge = rotate(orientation, vec(tool.edge))
    face = rotate(orientation, vec(tool.face))
    velocity = velocity_at(bodies, tool.body, tip)
    below = height - tip[2]
    tool.height_above = -below
    due = math.hypot(tip[0] - tool.trail[0], tip[1] - tool.trail[1]) >= _STROKE
    if due:
        put(tool.trail, tip)
    towed = (tip[0] - tool.wake[0], tip[1] - tool.wake[1], 0.0)
    if norm(towed) > _STROKE / 2:
        put(tool.course, unit(towed))
        put(tool.wake, add_scaled(tip, vec(tool.course), -_STROKE / 2))
    course = vec(tool.course)
    endwise = abs(dot(rotate(orientation, vec(tool.lateral)), course))
    width = math.hypot(tool.width * math.sqrt(max(1 - endwise**2, 0.0)), tool.length * endwise)
    row = Edge(tip[0], tip[1], course[0], course[1], width, below)

    tool.depth = heaped = 0.0
    if below > -_HIGHEST_HEAP and region != NO_SOIL:
        x, y, _ = add_scaled(tip, course, _LOOK)
        ahead = Edge(x, y, course[0], course[1], width, below)
        tool.depth, heaped = soil_before(ruts, ahead)
        if due:  # averaged over a few cells, as the grid moves a pile on by whole ones
            tool.pile += (pile_ahead(ruts, ahead) - tool.pile) / 6
            tool.pile_height += (heaped - tool.pile_height) / 6
    room = _capacity(tool, soil, edge, face) - tool.volume
    force = ZERO
    if tool.depth + heaped > 0:
        leading = tool.sharp != 0 and dot(edge, course) > 0.5 * math.sqrt(1 - edge[2] ** 2)
        rake = math.asin(-edge[2]) if leading else math.pi / 2
        underside = face if face[2] > 0 else scale(face, -1.0)
        bearing = _bear(tool, soil, tool.depth, velocity, underside, not leading, dt)
        force = add_scaled(
            _resist(tool, soil, width, rake, bearing, velocity, dt), underside, bearing
        )
        if due and drive.chassis[0].leaves_ruts:
            _cut(tool, ruts, soil, row, room if leading else 0.0, up)
            drive.chassis[0].sweep += _STROKE  # a heap may have come up to meet a link
    else:
        tool.bearing = tool.pile = tool.pile_height = 0.0
        put(tool.drag, ZERO)
        if room < -_CRUMB and not math.isnan(height):
            poured = min(max(-room * dt / _POURING, _CRUMB), tool.volume)
            tool.volume -= poured
            across = scale(unit(cross(_UP, edge)), tool.width / 2)
            heap(ruts, (tip[0], tip[1]), (0.0, 0.0), (across[0], across[1]), poured / RUT_CELL**2)
            under = Imprint(tip[0], tip[1], 1.0, 0.0, tool.width / 2, tool.width / 2, 0.0, 0.0)
            _settle(ruts, soil, under, False, up)
    apply_force(bodies, tool.body, tip, vec(tool.load), vec(tool.load[3:]))
    put(tool.force, add(vec(bodies.wrenches[tool.body]), force))
    apply_force(
        bodies, tool.body, tip, add_scaled(force, _UP, -tool.volume * soil.unit_weight), ZERO
    )
