"""Face-vertex and edge-edge contacts between the proxy and the facets of the leaves around it.

The proxy never enters the scene, so each pair of a tool part and a facet has a separating plane.
A facet that lies behind a nearer pair's plane takes over that plane's normal: this is what keeps
seams, and faces buried between solids, from catching the tool.
"""

import math

from sim_nodes.core.jit import Array, subkernel
from sim_nodes.core.nearest import farthest
from sim_nodes.core.vec import (
    Vec,
    add,
    add_scaled,
    cross,
    dot,
    inverse,
    norm,
    put,
    quat,
    rotate,
    scale,
    sub,
    unit,
    vec,
)
from sim_nodes.haptics.contact.pairs import find_pairs, span
from sim_nodes.haptics.contact.state import (
    CROSSED_EDGES,
    MAX_CONTACTS,
    SCENE_VERTEX,
    TOOL_VERTEX,
    NearPair,
    PackedScene,
    Work,
)
from sim_nodes.haptics.geometry.tool import Polyhedra

_SLACK = 1e-9  # m
_SAME_POINT = 1e-7  # m
_SAME_NORMAL = 1 - 1e-10
# Marks on a clipped polygon's corner.
_EDGE_IS_CUT = 1  # the edge that leaves it was made by a cut
_ON_A_CUT = 2
_ON_TWO_CUTS = 4


@subkernel
def _shadow(world: PackedScene, work: Work, rank: int) -> int:
    """Return a nearer pair whose plane has this pair's whole facet behind it, or else this pair."""
    pair = work.pairs[work.order[rank]]
    surface = world.tree.surface
    corners = surface.points[span(surface.starts, pair.facet)]
    shift = vec(world.bodies[pair.body].placed)
    for nearer in work.order[:rank]:
        other = work.pairs[nearer]
        if other.distance > 0 and other.part == pair.part:
            normal = vec(other.normal)
            highest = add(vec(corners[farthest(corners, normal)]), shift)
            if dot(sub(highest, vec(other.point)), normal) < _SAME_POINT:
                return int(nearer)
    return int(work.order[rank])


@subkernel
def _add_contact(work: Work, body: int, kind: int, normal: Vec, point: Vec, gap: float) -> None:
    """Add a contact unless it is there already. If there is no room, the widest gap gives way."""
    hold = work.hold[0]
    widest = 0
    for i in range(hold.contacts):
        known = work.contacts[i]
        if (
            norm(sub(vec(known.point), point)) < _SAME_POINT
            and dot(vec(known.normal), normal) > _SAME_NORMAL
        ):
            known.kind = min(known.kind, kind)
            return
        widest = i if known.gap > work.contacts[widest].gap else widest
    if hold.contacts < MAX_CONTACTS:
        widest = hold.contacts
        hold.contacts += 1
    elif gap >= work.contacts[widest].gap:
        return
    contact = work.contacts[widest]
    contact.body = body
    contact.kind = kind
    contact.gap = gap
    put(contact.normal, normal)
    put(contact.point, point)
    put(contact.arm, sub(add_scaled(point, normal, gap), vec(hold.proxy)))


@subkernel
def _facing_face(tool: Polyhedra, part: int, toward: Vec) -> int:
    """Return the face at the part's farthest vertex along `toward` that best faces that way."""
    vertices = tool.vertices[span(tool.vertex_starts, part)]
    tip = vec(vertices[farthest(vertices, toward)])
    best = 1e-3
    chosen = -1
    for face in range(tool.face_starts[part], tool.face_starts[part + 1]):
        normal = vec(tool.faces.normals[face])
        corner = vec(tool.faces.points[tool.faces.starts[face]])
        if dot(normal, toward) > best and abs(dot(sub(tip, corner), normal)) < _SAME_POINT:
            best = dot(normal, toward)
            chosen = face
    return chosen


@subkernel
def _clip(source: Array, count: int, out: Array, origin: Vec, outward: Vec) -> int:
    """Keep the part of a polygon behind a plane. Its rows are (x, y, z, marks)."""
    kept = 0
    for i in range(count):
        a = vec(source[i])
        b = vec(source[(i + 1) % count])
        marks = int(source[i, 3])
        ha = dot(sub(a, origin), outward) - _SLACK
        hb = dot(sub(b, origin), outward) - _SLACK
        if ha <= 0 and kept < len(out):
            put(out[kept], (a[0], a[1], a[2], float(marks)))
            kept += 1
        if (ha <= 0) != (hb <= 0) and kept < len(out):
            cut = add_scaled(a, sub(b, a), ha / (ha - hb))
            on_cut = marks & _EDGE_IS_CUT
            new = _ON_A_CUT + _ON_TWO_CUTS * on_cut + (_EDGE_IS_CUT if ha <= 0 else on_cut)
            put(out[kept], (cut[0], cut[1], cut[2], float(new)))
            kept += 1
    return kept


@subkernel
def _corner_kind(marks: int) -> int:
    if marks & _ON_TWO_CUTS:
        return TOOL_VERTEX
    return CROSSED_EDGES if marks & _ON_A_CUT else SCENE_VERTEX


@subkernel
def _overlay(
    world: PackedScene, tool: Polyhedra, work: Work, pair: NearPair, normal: Vec, margin: float
) -> None:
    """Add the corners of the facet's overlap with the tool's nearest face, seen along `normal`."""
    hold = work.hold[0]
    surface = world.tree.surface
    turn = quat(hold.proxy_turn)
    toward = rotate(inverse(turn), scale(normal, -1.0))
    face = _facing_face(tool, pair.part, toward)
    if face < 0:
        return
    corners = surface.points[span(surface.starts, pair.facet)]
    shift = sub(vec(world.bodies[pair.body].placed), vec(hold.proxy))
    count = min(len(corners), work.outline.shape[1])
    side = 0
    for i in range(count):
        x, y, z = rotate(inverse(turn), add(vec(corners[i]), shift))
        put(work.outline[0, i], (x, y, z, 0.0))
    rim = tool.faces.points[span(tool.faces.starts, face)]
    for i in range(len(rim)):
        outward = unit(cross(sub(vec(rim[(i + 1) % len(rim)]), vec(rim[i])), toward))
        count = _clip(work.outline[side], count, work.outline[1 - side], vec(rim[i]), outward)
        side = 1 - side
    plane = vec(tool.faces.normals[face])
    for corner in work.outline[side, :count]:
        gap = dot(sub(vec(corner), vec(rim[0])), plane) / dot(toward, plane)
        if 0 < gap <= margin:
            point = add(vec(hold.proxy), rotate(turn, vec(corner)))
            _add_contact(work, pair.body, _corner_kind(int(corner[3])), normal, point, gap)


@subkernel
def _is_spanned(work: Work, index: int) -> bool:
    """Tell whether others with the same normal surround a contact, and are no wider."""
    me = work.contacts[index]
    normal = vec(me.normal)
    first = (0.0, 0.0, 0.0)
    low = high = 0.0
    for i in range(work.hold[0].contacts):
        other = work.contacts[i]
        if i == index or other.body != me.body or dot(vec(other.normal), normal) < _SAME_NORMAL:
            continue
        spoke = sub(vec(other.arm), vec(me.arm))
        if abs(dot(sub(vec(other.point), vec(me.point)), normal)) > _SAME_POINT:
            continue
        first = first if norm(first) > 0 else spoke
        angle = math.atan2(
            dot(cross(first, spoke), normal),
            dot(first, spoke) - dot(first, normal) * dot(spoke, normal),
        )
        low = min(low, angle)
        high = max(high, angle)
    return high - low > math.pi - 1e-4


@subkernel
def _drop_spanned(work: Work) -> None:
    """Keep only the corners of each flat patch, however many facets it lies on."""
    hold = work.hold[0]
    narrowest = math.inf
    for i in range(hold.contacts):
        narrowest = min(narrowest, work.contacts[i].gap)
    for i in range(hold.contacts - 1, -1, -1):
        tied = 0
        for j in range(hold.contacts):
            tied += work.contacts[j].gap < narrowest + _SLACK
        if (tied > 1 or work.contacts[i].gap >= narrowest + _SLACK) and _is_spanned(work, i):
            hold.contacts -= 1
            work.contacts[i] = work.contacts[hold.contacts]


@subkernel
def find_contacts(world: PackedScene, tool: Polyhedra, work: Work, margin: float) -> None:
    """Fill `work.contacts` with every feature pair within `margin` of the proxy."""
    hold = work.hold[0]
    hold.contacts = 0
    for rank in range(find_pairs(world, tool, work, margin)[0]):
        pair = work.pairs[work.order[rank]]
        leader = _shadow(world, work, rank)
        normal = vec(work.pairs[leader].normal)
        _overlay(world, tool, work, pair, normal, margin)
        if leader != work.order[rank]:
            pair.distance = 0.0  # its own plane is not in use, so it shadows nothing
            continue
        covered = False
        for contact in work.contacts[: hold.contacts]:
            alike = dot(vec(contact.normal), normal) > _SAME_NORMAL and contact.body == pair.body
            own_part = (
                len(tool.vertex_starts) == 2
                or norm(sub(vec(contact.point), vec(pair.point))) < _SAME_POINT
            )
            covered = covered or (alike and own_part and contact.gap < pair.distance + _SAME_POINT)
        if not covered:
            _add_contact(work, pair.body, pair.kind, normal, vec(pair.point), pair.distance)
    _drop_spanned(work)
