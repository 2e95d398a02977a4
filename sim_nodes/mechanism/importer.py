"""The one way in: from a URDF to a `Mechanism`."""

from functools import lru_cache
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from sim_nodes.core.errors import InputError, unknown_name
from sim_nodes.core.jit import Array
from sim_nodes.mechanism import appearance, masses
from sim_nodes.mechanism.arm import add_arm
from sim_nodes.mechanism.contacts import link_colliders, with_a_chassis
from sim_nodes.mechanism.description import Description
from sim_nodes.mechanism.drivetrain import Drivetrain
from sim_nodes.mechanism.layouts.writer import layout_urdf
from sim_nodes.mechanism.mechanism import Body, Collider, LinkFrame, Mechanism
from sim_nodes.mechanism.mounts import add_mounts, can_mount
from sim_nodes.mechanism.urdf.files import Packages, read_xml
from sim_nodes.mechanism.urdf.gazebo import read_sensors
from sim_nodes.mechanism.urdf.shapes import box, placement, tube
from sim_nodes.mechanism.urdf.tree import LinkTree, UrdfLink, read_tree
from sim_nodes.mechanism.urdf.unused import unused_tags
from sim_nodes.mechanism.urdf.writing import add_box_inertial, add_joint, add_shapes
from sim_nodes.mechanism.wheels import find_wheels

MAX_JOINTS = 96
_ALIGNED_BASE = "drive_frame"
_PAYLOAD_COLOUR = (0.85, 0.35, 0.2)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _base_link(tree: LinkTree) -> str:
    on_chassis = [name for name, chain in tree.carriers().items() if not chain]
    return next((name for name in on_chassis if name.endswith("base_link")), tree.root)


def _add_payloads(robot: Element, description: Description, tree: LinkTree) -> list[str]:
    """Fix a link to the robot for each payload, and return their names."""
    names = []
    for number, payload in enumerate(description.payloads, 1):
        carrier = payload.link or _base_link(tree)
        if carrier not in tree.links:
            raise InputError(f"payloads: {unknown_name('link', carrier, tree.links)}")
        names.append(name := f"payload_{number}")
        link = SubElement(robot, "link", name=name)
        add_box_inertial(link, payload.mass, (0, 0, 0), payload.size)
        for tag in ("visual", "collision"):
            add_shapes(link, tag, [box(payload.size, (0, 0, 0), _PAYLOAD_COLOUR)])
        add_joint(robot, f"{name}_joint", "fixed", (carrier, name), placement(payload.position))
    return names


def _free_frozen_differentials(tree: LinkTree, description: Description, notes: list[str]) -> None:
    """A fixed joint that mimics another is a differential, frozen so as to need no joint states."""
    for joint in tree.joints.values():
        leader = tree.joints.get(joint.mimic[0]) if joint.mimic else None
        if leader and joint.kind == leader.kind == "fixed" and joint.limits and leader.limits:
            joint.kind = leader.kind = "revolute"
            if not {joint.name, leader.name} & set(description.held):
                notes.append(
                    f"{leader.name} and {joint.name} are fixed in the file, but have limits and "
                    "a mimic, so they swing as a differential; `held` locks them."
                )


class _Importer:
    def __init__(
        self, robot: Element, packages: Packages, description: Description, bare: Mechanism | None
    ) -> None:
        self._robot = robot
        self._description = description
        self._notes: list[str] = []
        tree = read_tree(robot, packages)
        if tree.floating:
            self._notes.append(f"{_listed(tree.floating)} would float freely, and is fixed.")
        self._payloads = _add_payloads(robot, description, tree)
        if description.arm and bare:
            self._payloads += add_arm(robot, description.arm, bare, _base_link(tree), tree)
        self._tree = tree = read_tree(robot, packages) if self._payloads else tree
        _free_frozen_differentials(tree, description, self._notes)
        self._moving = [joint for joint in tree.joints.values() if joint.kind != "fixed"]
        if len(self._moving) > MAX_JOINTS:
            raise InputError(f"a rover may have at most {MAX_JOINTS} moving joints")

        self._base = _base_link(tree)
        frames = tree.frames()
        frames = {n: np.linalg.solve(frames[self._base], pose) for n, pose in frames.items()}
        discs, axes = find_wheels(tree, frames, description, self._notes)
        self._aligned = np.array_equal(axes, np.eye(3))
        turn = np.eye(4)
        turn[:3, :3] = axes
        self._frames = {name: turn @ pose for name, pose in frames.items()}
        self._discs = [disc._replace(hub=axes @ disc.hub, axis=axes @ disc.axis) for disc in discs]
        self._hubs = np.array([disc.hub for disc in self._discs])
        self._size = float(np.ptp(self._hubs, axis=0).max())
        if not 0.03 <= self._size <= 6:
            raise InputError(
                f"its wheels span {self._size:g} m, outside 0.03 to 6: a URDF is in metres"
            )
        order = ["", *(joint.name for joint in self._moving)]
        self._body = {n: order.index(c[-1] if c else "") for n, c in tree.carriers().items()}

    def _links_of(self, body: int) -> list[UrdfLink]:
        return [link for link in self._tree.links.values() if self._body[link.name] == body]

    def _mend_masses(self) -> None:
        own = [link for link in self._tree.links.values() if link.name not in self._payloads]
        if wrong := [
            link for link in own if link.mass and not masses.is_possible(link, self._size)
        ]:
            for link in wrong:
                masses.mend_inertia(link, self._size)
            names = _listed([link.name for link in wrong])
            self._notes.append(f"No solid has the inertia of {names}, so a box's stands in.")
        groups = [
            [link for link in self._links_of(body) if link in own]
            for body in range(len(self._moving) + 1)
        ]
        wheels = [self._body[disc.joint.child] for disc in self._discs]
        if bare := masses.share_out(groups, wheels, self._description.override("mass"), self._size):
            self._notes.append(f"{_listed(bare)} had no mass, and took a share of the whole.")
        if bare and bare[0] == groups[0][0].name and not self._description.centre_of_mass:
            self._centre_over_wheels(groups[0][0])
        if wanted := self._description.centre_of_mass:
            mass, centre, _ = masses.join(own, self._frames)
            heaviest = max(groups[0], key=lambda link: link.mass)
            place = self._frames[self._base][:3, :3] @ wanted
            if np.linalg.norm(place - self._hubs.mean(axis=0)) > 3 * self._size:
                raise InputError("centre_of_mass: lies far outside the rover; it is in metres")
            shift = (place - centre) * mass / heaviest.mass
            heaviest.centre = heaviest.centre + shift @ self._frames[heaviest.name][:3, :3]

    def _centre_over_wheels(self, chassis: UrdfLink) -> None:
        """With no mass or shape to go by, its centre is a wheel's radius above the hubs."""
        if not (chassis.collisions or chassis.visuals):
            rise = max(disc.radius for disc in self._discs)
            place = np.append(self._hubs.mean(axis=0) + np.array([0, 0, rise]), 1)
            chassis.centre = np.linalg.solve(self._frames[chassis.name], place)[:3]

    def _bodies(self) -> list[Body]:
        hubs = {disc.joint.name: disc.hub for disc in self._discs}
        chassis = masses.join(self._links_of(0), self._frames)
        bodies = [Body("", -1, np.zeros(3), np.zeros(3), False, None, *chassis)]
        for index, joint in enumerate(self._moving, 1):
            frame = self._frames[joint.child]
            bodies.append(
                Body(
                    joint.name,
                    self._body[joint.parent],
                    hubs.get(joint.name, frame[:3, 3]),
                    frame[:3, :3] @ joint.axis,
                    joint.kind == "prismatic",
                    None if joint.name in hubs else joint.limits,
                    *masses.join(self._links_of(index), self._frames),
                )
            )
        return bodies

    def _link_frames(self) -> dict[str, LinkFrame]:
        tree = self._tree
        none = np.zeros(3)
        above = "" if self._aligned else _ALIGNED_BASE
        frames = {above: LinkFrame(0, np.eye(4), "", "", np.eye(4), none)} if above else {}
        root = self._frames[tree.root]
        frames[tree.root] = LinkFrame(0, root, above, "", root, none)
        for joint in tree.joints.values():
            link = joint.child
            name = "" if joint.kind == "fixed" else joint.name
            frames[link] = LinkFrame(
                self._body[link], self._frames[link], joint.parent, name, joint.origin, joint.axis
            )
        return frames

    def mechanism(self) -> Mechanism:
        tree = self._tree
        notes = self._notes
        self._mend_masses()
        bodies = self._bodies()
        drive = Drivetrain(tree, bodies, self._discs, self._robot, self._description, notes)
        tyres = {}
        for wheel in drive.wheels:
            half: Array = wheel.axle * wheel.size.width / 2
            link = tree.joints[wheel.joint].child
            tyres[link] = tube(wheel.hub - half, wheel.hub + half, 2 * wheel.size.radius)
        appearance.replace_absent_collisions(tree, self._size / 30)
        others = link_colliders(self._robot, tree, self._frames, self._body, drive.wheels, notes)
        colliders = [Collider(self._body[link], tyre) for link, tyre in tyres.items()]
        colliders += with_a_chassis(others, bodies[0], self._hubs, notes)
        absent = {a for link in tree.links.values() for each in link.absent.values() for a in each}
        if absent:
            notes.append(
                f"{len(absent)} mesh file(s) were not found or read, such as {min(absent)}, so "
                "plain shapes stand in; `packages` gives a package's folder."
            )
        hull = [collider.shape for collider in colliders if collider.body == 0]
        appearance.add_stand_ins(tree, self._frames, tyres, hull, self._size / 30)
        new_root = None if self._aligned else (_ALIGNED_BASE, self._frames[tree.root])
        if new_root:
            notes.append(
                f"Its pose is that of {_ALIGNED_BASE}: {self._base} turned to x forward, z up."
            )
        base = self._base if self._aligned else _ALIGNED_BASE
        frames = self._link_frames()
        own = []
        read: set[Element] = set()
        for sensor in read_sensors(self._robot, tree, notes, read):
            if can_mount(sensor, frames, base):
                own.append(sensor)
            else:
                notes.append(
                    f"The sensor {sensor.name} is left out, since a link elsewhere has its "
                    f"frame's name, {sensor.frame}: rename either."
                )
        sensors = {sensor.name: sensor for sensor in (*own, *self._description.sensors)}
        height = np.mean([wheel.size.radius - wheel.hub[2] for wheel in drive.wheels])
        add_mounts(self._robot, frames, base, float(height), list(sensors.values()))
        return Mechanism(
            name=self._robot.get("name", "rover"),
            urdf=appearance.mended_urdf(self._robot, tree, new_root),
            base=base,
            frames=frames,
            bodies=tuple(bodies),
            wheels=tuple(drive.wheels),
            motors=drive.motors,
            gears=tuple(drive.gears),
            passives=drive.passives,
            pivots=tuple(drive.pivots),
            clutches=drive.clutches,
            linkage=drive.linkage,
            colliders=tuple(colliders),
            sensors=sensors,
            battery=self._description.battery,
            arm=self._description.arm,
            notes=tuple(dict.fromkeys(notes)),
            unused=tuple(unused_tags(self._robot, read, tyres)),
        )


@lru_cache(32)
def _import(keys: str, xml: str) -> Mechanism:
    description = Description.model_validate_json(keys)
    robot = fromstring(xml) if xml else layout_urdf(description)
    packages = Packages(description.urdf, description.packages)
    bare = None
    if description.arm:  # which is sized to the rover
        bare = _import(
            description.model_copy(update={"arm": None, "sensors": ()}).model_dump_json(), xml
        )
    mechanism = _Importer(robot, packages, description, bare).mechanism()
    if description.arm and not mechanism.groups["arm"]:
        raise InputError(f"arm: no motor moves the link '{description.arm.link}'")
    if not (0.1 <= mechanism.mass <= 1e4):
        raise InputError(f"it weighs {mechanism.mass:g} kg, outside 0.1 to 10000: give `mass`")
    return mechanism


def load_mechanism(description: Description) -> Mechanism:
    """Import a description's URDF, or the one that its layout writes.

    Raises:
        InputError: If the meaning is unclear. It names the link or joint, and the key to give.
    """
    try:
        xml = ""
        if source := description.urdf or description.robot_description:
            packages = Packages(description.urdf, description.packages)
            xml = tostring(read_xml(source, packages, description.xacro_args), encoding="unicode")
        return _import(description.model_dump_json(), xml)
    except InputError as error:
        raise InputError(f"{description.urdf or 'rover'}: {error}") from None
