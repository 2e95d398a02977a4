"""Small URDFs, written as real ones are: with faults, and each in its own style."""

INERTIA = '<inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/>'
CYLINDER = '<origin rpy="1.5708 0 0"/><geometry><cylinder radius="{}" length="0.08"/></geometry>'


def link(name, mass=0.5, shape=""):
    inertial = f'<inertial><mass value="{mass}"/>{INERTIA.format(mass / 100)}</inertial>' * bool(
        mass
    )
    return f'<link name="{name}">{inertial}{f"<collision>{shape}</collision>" * bool(shape)}</link>'


def joint(name, parent, xyz, axis="0 1 0", kind="continuous", more=""):
    ends = f'<parent link="{parent}"/><child link="{name}_link"/>'
    origin = f'<origin xyz="{" ".join(map(str, xyz))}"/><axis xyz="{axis}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{origin}{more}</joint>'


def hinged(name, parent, xyz, axis="0 1 0", limit=0.7, more="", mass=0.5):
    stops = f'<limit lower="{-limit}" upper="{limit}" effort="50" velocity="1"/>'
    return link(f"{name}_link", mass) + joint(name, parent, xyz, axis, "revolute", stops + more)


def wheel(name, parent, xyz, axis="0 1 0", radius=0.1, shape=None):
    shape = CYLINDER.format(radius) if shape is None else shape
    return link(f"{name}_link", 0.5, shape) + joint(name, parent, xyz, axis)


def robot(*parts, mass=12):
    body = link("base_link", mass, '<geometry><box size="0.5 0.3 0.1"/></geometry>')
    return f'<robot name="made_up">{body}{"".join(parts)}</robot>'


CORNERS = {"a": (0.25, 0.25), "b": (0.25, -0.25), "c": (-0.25, 0.25), "d": (-0.25, -0.25)}


def cart(shape=None, mass=12):
    return robot(
        *(wheel(n, "base_link", (*xy, -0.1), shape=shape) for n, xy in CORNERS.items()), mass=mass
    )


def rockers(mimic=""):
    parts = []
    for side, y in (("left", 0.25), ("right", -0.25)):
        parts.append(hinged(side, "base_link", (0, y, 0), more=mimic * (side == "right")))
        parts += [wheel(f"{side}{x}", f"{side}_link", (x / 4, 0, -0.12)) for x in (1, -1)]
    return robot(*parts)


def three_bogies():
    """Two bogies at the sides and one across the rear.

    Every wheel steers, about an axis that points down.
    """
    bogies = {
        "west": ((0.15, 0.25, 0), "0 1 0", [(0.15, 0), (-0.15, 0)]),
        "east": ((0.15, -0.25, 0), "0 -1 0", [(0.15, 0), (-0.15, 0)]),
        "tail": ((-0.3, 0, 0), "1 0 0", [(0, 0.25), (0, -0.25)]),
    }
    parts = []
    for name, (pivot, axis, ends) in bogies.items():
        parts.append(hinged(name, "base_link", pivot, axis))
        for i, end in enumerate(ends):
            parts.append(hinged(f"{name}_str{i}", f"{name}_link", (*end, 0), "0 0 -1", 1.6, mass=0))
            parts.append(
                wheel(f"{name}_drv{i}", f"{name}_str{i}_link", (0, 0, -0.15), f"0 {1 - 2 * i} 0")
            )
    return robot(*parts)


def tractor():
    """Small front wheels that steer, and large rear ones."""
    parts = []
    for side, y in (("l", 0.25), ("r", -0.25)):
        parts.append(hinged(f"knuckle_{side}", "base_link", (0.25, y, -0.13), "0 0 1", 0.8))
        parts.append(wheel(f"front_{side}", f"knuckle_{side}_link", (0, 0, 0), radius=0.09))
        parts.append(wheel(f"rear_{side}", "base_link", (-0.2, y, -0.08), radius=0.14))
    return robot(*parts)


def sideways(names):
    """It rolls along y."""
    shape = CYLINDER.format(0.1).replace("1.5708 0 0", "0 1.5708 0")
    places = zip(names, CORNERS.values(), strict=True)
    return robot(
        *(wheel(name, "base_link", (*xy, -0.1), "1 0 0", shape=shape) for name, xy in places)
    )
