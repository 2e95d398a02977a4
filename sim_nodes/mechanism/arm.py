"""What users write under `arm`, and the links that it adds to a URDF."""

import math
from typing import Literal, NamedTuple, Protocol
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import Self

from sim_nodes.core.config import Config, InputFile, Triple, number
from sim_nodes.core.errors import InputError
from sim_nodes.core.jit import Array
from sim_nodes.core.vec import ZERO, Vec
from sim_nodes.mechanism.tool_axis import TOOL_AXIS, ToolAxis, tool_placement
from sim_nodes.mechanism.urdf.shapes import Shape, box, placement, tube
from sim_nodes.mechanism.urdf.tree import LinkTree
from sim_nodes.mechanism.urdf.writing import add_box_inertial, add_joint, add_shapes, text


class Carrier(Protocol):
    """What an arm needs to know of the `Mechanism` that carries it."""

    @property
    def reach(self) -> float: ...
    @property
    def mass(self) -> float: ...
    @property
    def standing_height(self) -> float: ...
    @property
    def chassis_bounds(self) -> Array: ...
    def link_pose(self, link: str) -> Array: ...


TOOL_LINK = "arm_tool"
_RAKE = math.radians(20)  # of a scoop at rest
_BLADE_RAKE = math.radians(70)
_STEM = 0.2  # m from a tool's tip up to the wrist, on the default rover
_USUAL_REACH = 1.164  # m, of the rover that the built-in arm is drawn for
_USUAL_MASS = 240.0  # kg, likewise
_WHITE = (0.92, 0.92, 0.9)
_DARK = (0.2, 0.2, 0.22)
_STEEL = (0.7, 0.72, 0.76)
_X = (1.0, 0.0, 0.0)
_Y = (0.0, 1.0, 0.0)
_Z = (0.0, 0.0, 1.0)
# Each joint's axis, its range, the far end of its link, and its share of the strongest's torque.
JOINTS = {
    "arm_yaw": (_Z, (-1.6, 1.6), (0.03, 0.0, 0.0), 0.6),
    "arm_shoulder": (_Y, (-0.9, 1.8), (0.27, 0.0, 0.47), 1.0),
    "arm_elbow": (_Y, (-1.6, 0.9), (0.34, 0.0, -0.44), 0.8),
    "arm_wrist_pitch": (_Y, (-2.4, 2.4), (0.03, 0.0, 0.0), 0.3),
    "arm_wrist_yaw": (_Z, (-1.4, 1.4), (0.03, 0.0, 0.0), 0.2),
    "arm_wrist_roll": (_X, (-2.0, 2.0), (0.0, 0.0, -0.06), 0.2),
}


class Arm(Config):
    """The built-in arm of six joints, sized to the rover, or a chain of its URDF.

    The tool's frame is at its tip. With every joint at zero, a probe points down that frame's z,
    a scoop's edge back along its x and 20° down, and a blade's edge forward and 70° down.
    """

    tool: Literal["scoop", "blade", "probe", "mesh"] = Field("scoop", description="what it holds")
    tool_width: float | None = number(
        None, 0.002, 3, "m; on the default rover a scoop has 0.08, a blade 0.5 and a probe 0.015"
    )
    tool_file: InputFile | None = Field(None, description="a `mesh` in metres, pressed down its z")
    link: str = Field("", description="the last link of your URDF's arm; else one is added")
    position: Triple | None = Field(
        None, description="of the tool's top on `link`, or of the shoulder on the body, m"
    )
    tool_axis: ToolAxis = Field("auto", description=TOOL_AXIS)
    rpy_deg: Triple | None = Field(None, description="of the tool on `link`, in place of its axis")
    torque: float | None = number(
        None, 0.1, 1e5, "of the built-in shoulder, N m; else 200 on the default rover"
    )
    speed: float = number(0.6, 0.01, 2, "of each built-in joint, rad/s")
    stiffness: float = number(1e4, 100, 1e6, "of the wrist, with which the tool meets a rock, N/m")

    @model_validator(mode="after")
    def _has_its_mesh(self) -> Self:
        if (self.tool == "mesh") != bool(self.tool_file):
            raise InputError("`tool: mesh` and `tool_file` go together")
        return self


class ToolShape(NamedTuple):
    """In the tool's frame."""

    shapes: list[Shape]
    top: Vec  # where it is held
    width: float
    height: float  # over which soil flows
    length: float  # of its underside
    area: float  # of that
    edge: Vec  # the way that it points
    face: Vec  # into its underside


def tool_shape(arm: Arm, scale: float) -> ToolShape:
    down = (0.0, 0.0, -1.0)
    if arm.tool_file:
        points = (
            mesh := Shape("mesh", (1.0, 1.0, 1.0), placement(), _STEEL, arm.tool_file)
        ).points()
        low = points.min(axis=0)
        long, wide, high = np.ptp(points, axis=0).tolist()
        if not 0.002 <= min(long, wide) <= max(long, wide, high) <= 1:
            raise InputError(f"arm: {arm.tool_file} is {long:g} by {wide:g} m: give it in metres")
        placed = mesh.moved(placement(-low - (long / 2, wide / 2, 0)))
        area = np.clip(-mesh.surface().area_vectors()[:, 2], 0, None).sum()
        return ToolShape([placed], (0, 0, high), wide, high, long, float(area), down, _Z)
    if arm.tool == "probe":
        width = arm.tool_width or 0.015 * scale
        top = (0.0, 0.0, _STEM * scale)
        rod = tube(ZERO, top, width, _STEEL)
        return ToolShape([rod], top, width, top[2], width, math.pi * width**2 / 4, down, _Z)
    if arm.tool == "blade":
        return _blade(arm.tool_width or 0.5 * scale, scale)
    return _scoop(arm.tool_width or 0.08 * scale, scale)


def _blade(width: float, scale: float) -> ToolShape:
    high = min(0.5 * width, 0.3 * scale)
    sheet = high / 30
    sin = math.sin(_BLADE_RAKE)
    cos = math.cos(_BLADE_RAKE)
    tilt = placement(rpy=(0, _BLADE_RAKE - math.pi / 2, 0))
    plate = box((sheet, width, high / sin), (-sheet / 2, 0, high / sin / 2), _STEEL).moved(tilt)
    back = -high * cos / sin / 2 - sheet
    top = (back - 0.1 * scale, 0.0, _STEM * scale)
    shapes = [plate, tube((back, 0, high / 2), top, 0.03 * scale, _DARK)]
    ground = sheet / 8  # the thickness of its ground edge
    return ToolShape(shapes, top, width, high, ground, ground * width, (cos, 0, -sin), _Z)


def _scoop(width: float, scale: float) -> ToolShape:
    section = min(
        width, 0.17 * scale
    )  # a wider scoop is no deeper, so that it stays under the wrist
    long = 1.75 * section
    high = 0.6 * section
    sheet = section / 25
    tilt = placement(rpy=(0, -_RAKE, 0))
    plates = [
        box((long, width, sheet), (long / 2, 0, sheet / 2), _STEEL),
        box((sheet, width, high), (long, 0, high / 2), _STEEL),
        *(
            box((0.8 * long, sheet, high), (0.6 * long, y * width / 2, high / 2), _STEEL)
            for y in (-1, 1)
        ),
    ]
    x, y, z = tilt[:3, :3] @ (long, 0, high)
    lid = _STEM * scale
    shapes = [
        *(plate.moved(tilt) for plate in plates),
        tube((x, y, z), (x, y, max(lid, z + sheet)), 0.02 * scale, _DARK),
    ]
    sin = math.sin(_RAKE)
    cos = math.cos(_RAKE)
    top = (x, y, max(lid, z))
    return ToolShape(shapes, top, width, z, long, long * width, (-cos, 0, -sin), (-sin, 0, cos))


def arm_scale(bare: Carrier) -> float:
    return bare.reach / _USUAL_REACH


def _add_link(
    robot: Element, name: str, mass: float, end: Vec, shapes: list[Shape], trim: list[Shape]
) -> None:
    link = SubElement(robot, "link", name=name)
    x, y, z = end
    side = max(math.hypot(*end), 0.01) / 2
    add_box_inertial(link, mass, (x / 2, y / 2, z / 2), (side, side, side))
    add_shapes(link, "visual", [*shapes, *trim])
    add_shapes(link, "collision", shapes)


def _add_chain(robot: Element, arm: Arm, bare: Carrier, parent: str) -> tuple[list[str], Array]:
    """Add the built-in joints. Return their links, and the place of the tool's top on the last."""
    scale = arm_scale(bare)
    heft = bare.mass / _USUAL_MASS
    _, (front, _, _) = bare.chassis_bounds
    found = robot.find("sim_nodes")
    extras = SubElement(robot, "sim_nodes") if found is None else found
    raised = max(tool_shape(arm, scale).top[2] - 1.7 * _STEM * scale, 0.0)  # for a tall tool
    above_ground = 0.42 * scale + raised
    shoulder = arm.position or (front + 0.04 * scale, 0.0, above_ground - bare.standing_height)
    origin = np.linalg.inv(bare.link_pose(parent)) @ placement(shoulder)
    links = []
    for name, (axis, (low, high), (x, y, z), share) in JOINTS.items():
        end = (x * scale, y * scale, z * scale)
        torque = share * (arm.torque or 200 * heft * scale)
        half = 0.035 * scale * np.array(axis)
        knuckle = tube(tuple(-half), tuple(half), (0.04 + 0.04 * share) * scale, _DARK)
        rod = tube(ZERO, end, 0.04 * scale, _WHITE)
        long = math.hypot(x, z) > 0.1
        _add_link(
            robot,
            link := f"{name}_link",
            heft * (0.4 + 1.2 * long),
            end,
            [rod] * long,
            [knuckle, *([] if long else [rod])],
        )
        joint = add_joint(robot, name, "revolute", (parent, link), origin)
        SubElement(joint, "axis", xyz=text(*axis))
        SubElement(
            joint,
            "limit",
            lower=text(low),
            upper=text(high),
            effort=text(torque),
            velocity=text(arm.speed),
        )
        SubElement(
            extras,
            "motor",
            joint=name,
            acceleration=text(10 * arm.speed),
            inertia=text(torque / 20),
        )
        parent = link
        origin = placement(end)
        links.append(link)
    return links, origin


def add_arm(robot: Element, arm: Arm, bare: Carrier, base: str, tree: LinkTree) -> list[str]:
    """Add the tool and any arm to a URDF, and return the new links. `bare` is it without them."""
    try:
        bare.link_pose(arm.link or base)
    except InputError as error:
        raise InputError(f"arm: {error}") from None
    links: list[str] = []
    turn = placement(rpy=np.radians(arm.rpy_deg or ZERO))
    if arm.link:
        turn = turn if arm.rpy_deg else tool_placement(tree, arm.link, arm.tool_axis)
        grip = placement(arm.position or ZERO) @ turn
    else:
        links, held = _add_chain(robot, arm, bare, base)
        grip = held @ turn
    tool = tool_shape(arm, arm_scale(bare))
    _add_link(robot, TOOL_LINK, 0.4 * bare.mass / _USUAL_MASS, tool.top, tool.shapes, [])
    add_joint(
        robot,
        f"{TOOL_LINK}_joint",
        "fixed",
        (arm.link or links[-1], TOOL_LINK),
        grip @ placement(-np.array(tool.top)),
    )
    return [*links, TOOL_LINK]
