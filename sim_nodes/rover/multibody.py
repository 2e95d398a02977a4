"""A mechanism as a MuJoCo model. Soil, contacts and motors act on it as applied forces."""

from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from sim_nodes.core.jit import Array
from sim_nodes.mechanism import Mechanism
from sim_nodes.mechanism.urdf.writing import text

# Its time constant is twice the longest step. It is rigid by its impedance, and not by that.
_RIGID = {"solimp": "0.9999 0.9999 0.001", "solref": "0.1 1"}
_LESS_CREEP = 1e-5
_UNUSED = "contact autoreset island sensor actuation"
_PASSIVE = "spring damper frictionloss eulerdamp"


def _add_bodies(world: Element, mechanism: Mechanism) -> None:
    """Each body's axes are the base's while the joints are at zero, and its origin is its
    joint's.
    """
    geared = {gear.follower: gear for gear in mechanism.gears}
    elements: list[Element] = []
    for body in mechanism.bodies:
        parent = mechanism.bodies[max(body.parent, 0)]
        above = elements[body.parent] if elements else world
        elements.append(
            element := SubElement(above, "body", pos=text(*body.anchor - parent.anchor))
        )
        inertia = body.inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        place = {"pos": text(*body.centre - body.anchor), "mass": text(body.mass)}
        SubElement(element, "inertial", place, fullinertia=text(*inertia))
        if not body.joint:
            SubElement(element, "freejoint")
            continue
        kind = "slide" if body.slides else "hinge"
        joint = SubElement(element, "joint", name=body.joint, type=kind, axis=text(*body.axis))
        if passive := mechanism.passives.get(body.joint):
            keys = ("stiffness", "springref", "damping", "frictionloss")
            joint.attrib.update(zip(keys, map(text, passive), strict=True))
            joint.attrib.update({f"{key}friction": value for key, value in _RIGID.items()})
        gear = geared.get(body.joint)
        if motor := mechanism.motors.get(body.joint):
            joint.set("armature", repr(float(motor.inertia)))
        elif body.limits and not (gear and gear.leader in mechanism.motors):
            joint.set("range", text(*body.limits))


def build_model(mechanism: Mechanism, gravity: float) -> mujoco.MjModel:
    """Return the model. Its first equalities are the clutches, which start open."""
    root = Element("mujoco")
    SubElement(root, "compiler", angle="radian", balanceinertia="true", boundinertia="1e-9")
    option = SubElement(root, "option", gravity=text(0, 0, -gravity))
    # Gauss-Seidel is the quicker, but converges too slowly where joints with friction are coupled.
    solver = "Newton" if any(each.friction for each in mechanism.passives.values()) else "PGS"
    option.attrib.update(solver=solver, jacobian="dense", iterations="200", tolerance="1e-14")
    unused = _UNUSED if mechanism.passives else f"{_UNUSED} {_PASSIVE}"
    SubElement(option, "flag", dict.fromkeys(unused.split(), "disable"))
    _add_bodies(SubElement(root, "worldbody"), mechanism)
    equality = SubElement(root, "equality")
    for clutch in mechanism.clutches:
        SubElement(equality, "joint", _RIGID, joint1=clutch, active="false")
    for leader, follower, ratio, offset in mechanism.gears:
        law = text(offset, ratio, 0, 0, 0)
        SubElement(equality, "joint", _RIGID, joint1=follower, joint2=leader, polycoef=law)
    model = mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))
    # MuJoCo's dry friction creeps in proportion to this, even at its highest impedance.
    model.dof_invweight0[model.dof_frictionloss > 0] *= _LESS_CREEP
    return model


def dof_of(mechanism: Mechanism, joint: str) -> int:
    """Return a joint's index among the velocities. That among the positions is one more."""
    return 5 + mechanism.body_of(joint)


class ApparentMass:
    """The mass that a force at a point of the mechanism meets, in its lightest direction.

    That is 1 / λmax(J W Jᵀ), where J is the point's Jacobian and W the inverse mass matrix
    projected onto the motions that the gears allow.
    """

    def __init__(self, mechanism: Mechanism, model: mujoco.MjModel) -> None:
        self._model = model
        self._data = mujoco.MjData(model)
        mujoco.mj_forward(model, self._data)
        inverse = np.zeros((model.nv, model.nv))
        mujoco.mj_solveM(model, self._data, inverse, np.eye(model.nv))
        gears = np.zeros((len(mechanism.gears), model.nv))
        for row, gear in zip(gears, mechanism.gears, strict=True):
            row[[dof_of(mechanism, gear.follower), dof_of(mechanism, gear.leader)]] = 1, -gear.ratio
        yielding = gears @ inverse
        self._inverse = inverse - yielding.T @ np.linalg.pinv(yielding @ gears.T) @ yielding

    def of_joint(self, dof: int) -> float:
        """Return the inertia that a joint's own torque meets, kg m² or kg."""
        return 1 / self._inverse[dof, dof]

    def at(self, body: int, points: Array) -> float:
        """Return the least over some points of a body, given in the base frame, kg."""
        jacobian = np.zeros((3, self._model.nv))
        most = 0.0
        for point in points:
            mujoco.mj_jac(self._model, self._data, jacobian, None, point, body + 1)
            most = max(most, np.linalg.eigvalsh(jacobian @ self._inverse @ jacobian.T)[-1])
        return 1 / most
