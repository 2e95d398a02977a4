"""`sim-nodes inspect`: what was understood of a rover, as figures, as text and as a drawing."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_nodes.core.config import canonical, read_yaml
from sim_nodes.core.errors import InputError
from sim_nodes.core.hulls import Hull
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Description, Mechanism
from sim_nodes.mechanism.urdf.dynamics import Passive
from sim_nodes.studies.reports.page import Table
from sim_nodes.studies.reports.plots import panels, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = {
    "wheel": "#222222",
    "steering": "#0b57d0",
    "pivot": "#d9480f",
    "held": "#2b8a3e",
    "sprung": "#e67700",
    "geared": "#862e9c",
    "free": "#868e96",
}
_VIEWS = {"From the right": (0, 2), "From above": (0, 1)}


def read_rover(name: str) -> Description:
    """Read a preset, a URDF or xacro file, a description file, or a scenario's or a world's
    `rover`.
    """
    path = Path(name)
    if path.suffix.lower() in (".yaml", ".yml") and isinstance(data := read_yaml(path), dict):
        keys = {canonical(key): value for key, value in data.items()}
        if "rovers" in keys:
            raise InputError(f"{path}: has several rovers: give the file of one")
        if keys.keys() & {"rover", "kind", "terrain", "soil", "gravity"}:
            return Description.parse(keys.get("rover", {}), path)
    return Description.parse(name)


def role_of(mechanism: Mechanism, joint: str) -> str:
    roles = {
        "wheel": [wheel.joint for wheel in mechanism.wheels],
        "steering": mechanism.groups["steering"],
        "pivot": mechanism.pivots,
        "held": mechanism.motors,
        "sprung": [name for name, passive in mechanism.passives.items() if passive.stiffness],
        "geared": [gear.follower for gear in mechanism.gears],
    }
    return next((role for role, joints in roles.items() if joint in joints), "free")


def findings(mechanism: Mechanism) -> dict[str, Any]:
    """Return what `inspect --json` prints."""
    joints = []
    for name in mechanism.joint_names:
        motor = mechanism.motors.get(name)
        limits = mechanism.bodies[mechanism.body_of(name)].limits
        rated = {"effort": motor and motor.torque, "velocity": motor and motor.speed}
        passive = mechanism.passives.get(name, Passive())._asdict()
        role = role_of(mechanism, name)
        joints.append({"name": name, "role": role, "limits": limits} | rated | passive)
    return {
        "name": mechanism.name,
        "base": mechanism.base,
        "mass": mechanism.mass,
        "centre_of_mass": mechanism.centre_of_mass.tolist(),
        "clearance": mechanism.clearance,
        "steering": mechanism.steering,
        "abilities": ["crab"] * mechanism.crabs
        + (["lift_body", "lift_wheel", "creep"] if mechanism.linkage else []),
        "wheels": [
            {"name": wheel.name, "joint": wheel.joint}
            | wheel.size.model_dump()
            | {"steered": bool(wheel.steer), "steer_joint": wheel.steer, "driven": wheel.driven}
            | {"position": wheel.hub.tolist()}
            for wheel in mechanism.wheels
        ],
        "joints": joints,
        "couplings": [{"joints": gear[:2], "ratio": gear.ratio} for gear in mechanism.gears],
        "sensors": {name: sensor.type for name, sensor in mechanism.sensors.items()},
        "notes": mechanism.notes,
        "unused": mechanism.unused,
    }


def tables(mechanism: Mechanism) -> list[Table]:
    def figures(values: Array | tuple[float, ...]) -> str:
        return ", ".join(f"{round(value, 3) + 0.0:g}" for value in values)

    found = findings(mechanism)
    tied = {gear.follower: f"{gear.ratio:g} × {gear.leader}" for gear in mechanism.gears}
    whole = [
        ("rover", mechanism.name),
        ("mass, kg", mechanism.mass),
        (f"its centre on {mechanism.base}, m", figures(mechanism.centre_of_mass)),
        ("belly's clearance, m", round(mechanism.clearance, 3)),
        ("steering", mechanism.steering),
        ("abilities", ", ".join(found["abilities"]) or "drive and turn"),
        ("sensors", ", ".join(mechanism.sensors) or "none"),
    ]
    wheels = [
        (w.name, w.joint, w.size.radius, w.size.width, figures(w.hub), w.steer)
        for w in mechanism.wheels
    ]
    joints = [
        (
            j["name"],
            j["role"],
            figures(j["limits"] or ()),
            j["effort"],
            j["velocity"],
            tied.get(j["name"]),
        )
        for j in found["joints"]
    ]
    springs = [(name, *passive) for name, passive in mechanism.passives.items()]
    return [
        whole,
        [("wheel", "joint", "radius, m", "width, m", "hub, m", "steered by"), *wheels],
        [("joint", "role", "limits, rad", "effort, N m", "velocity, rad/s", "follows"), *joints],
        *([[("joint", *Passive._fields), *springs]] if springs else []),
    ]


def _label(axis: "Axes", points: dict[str, tuple[Array, str]], span: tuple[float, float]) -> None:
    """Write each name in the nearer margin, in the order of their heights, with a line to it."""
    low, high = axis.get_ylim()
    across = sorted(points, key=lambda name: points[name][0][0])
    half = math.ceil(len(across) / 2)
    for names, x, align in ((across[:half], span[0], "right"), (across[half:], span[1], "left")):
        rows = np.linspace(low, high, len(names) + 2)[1:-1]
        for name, y in zip(sorted(names, key=lambda name: points[name][0][1]), rows, strict=True):
            point, colour = points[name]
            line = {
                "arrowstyle": "-",
                "color": colour,
                "alpha": 0.4,
                "relpos": (align == "right", 0.5),
            }
            axis.annotate(
                plain(name),
                tuple(point),
                (x, y),
                color=colour,
                ha=align,
                va="center",
                size=8,
                arrowprops=line,
            )


def drawing(mechanism: Mechanism) -> "Figure":
    """Draw the collision shapes from the right and from above, and name the joints of one side."""
    from matplotlib.collections import PolyCollection

    figure, axes = panels(2, height=3.6)
    hulls = [Hull.around(collider.shape.points()) for collider in mechanism.colliders]
    corners = np.vstack([hull.points for hull in hulls])
    room = 0.06 * np.ptp(corners[:, 0])
    span = corners[:, 0].min() - room, corners[:, 0].max() + room
    for axis, (title, view) in zip(axes, _VIEWS.items(), strict=True):
        for index, hull in enumerate(hulls):
            colour = "#adb5bd" if index < len(mechanism.wheels) else "#ead9a8"
            flat = list(hull.triangles[:, :, view])
            axis.add_collection(
                PolyCollection(flat, color=colour, lw=0.3, zorder=1 + (colour == "#adb5bd"))
            )
        named = {}
        for body in mechanism.bodies[1:]:
            role = role_of(mechanism, body.joint)
            ends = np.array([mechanism.bodies[body.parent].anchor, body.anchor])[:, view]
            axis.plot(*ends.T, color="#495057", lw=0.8, zorder=3)
            axis.plot(
                *ends[1],
                "o",
                color=_COLOURS[role],
                ms=9 if role == "steering" else 5,
                zorder=4,
                mfc="none" if role == "steering" else None,
            )
            right = body.anchor[1] < 0.1 * mechanism.footprint[2]
            driving = role in ("wheel", "steering")
            if (view[1] == 1 and driving) or (
                view[1] == 2 and not driving and (right or role == "held")
            ):
                named[body.joint] = ends[1], _COLOURS[role]
        axis.plot(
            *mechanism.centre_of_mass[list(view)], "k+", ms=12, zorder=5, label="centre of mass"
        )
        axis.set_aspect("equal", "datalim")
        axis.autoscale_view()
        axis.set(title=title, ylabel=f"{'xyz'[view[1]]}, m")
        _label(axis, named, span)
    axes[0].axhline(-mechanism.standing_height, color="#8a5a35", lw=1)
    axes[1].set_xlabel("x, forward, m")
    for role in dict.fromkeys(role_of(mechanism, joint) for joint in mechanism.joint_names):
        axes[0].plot([], "o", color=_COLOURS[role], label=role)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False
    )
    return figure
