"""The tags of a URDF that would change a robot's behaviour elsewhere, and do not here."""

from collections import Counter
from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element

_LOOKS = {"material", "visual", "visualize", "always_on", "alwaysOn", "provideFeedback"}
_SOLVER = {"implicitSpringDamper", "cfmDamping", "preserveFixedJoint", "disableFixedJointLumping"}
_PASSIVE = {"springStiffness", "springReference", "spring_stiffness", "spring_reference"}
_PASSIVE |= {"damping", "friction"}
_SURFACE = {"mu", "mu1", "mu2"}


def _has_a_value(element: Element) -> bool:
    """Zero, which files give for no noise and no distortion, changes nothing."""
    text = (element.text or "").strip() or element.get("value", "")
    return text not in ("", "false") and bool(text.strip("0. "))


def _leaves(element: Element, used: Collection[Element]) -> Iterator[str]:
    for child in element:
        if child in used or child.tag in _LOOKS | _SOLVER:
            continue
        if child.tag == "plugin" and element.tag == "gazebo":
            yield f"plugin {child.get('filename', '')}".strip()
        elif child.tag == "joint":
            yield "joint"
        elif len(child):
            yield from (f"{child.tag}/{path}" for path in _leaves(child, used))
        elif child.tag not in _PASSIVE and _has_a_value(child):
            yield child.tag


def unused_tags(robot: Element, read: Collection[Element], tyres: Collection[str]) -> list[str]:
    """Return each kind of tag, with how often it occurs.

    Args:
        robot: The file's top element.
        read: The elements of its sensors that were used.
        tyres: The wheels' links, whose grip is the soil's or the rock's.
    """
    found: Counter[str] = Counter()
    for gazebo in robot.findall("gazebo"):
        on_tyre = gazebo.get("reference") in tyres
        for path in _leaves(gazebo, read):
            if path.rpartition("/")[2] not in _SURFACE:
                found[f"gazebo/{path}"] += 1
            elif on_tyre:
                found[f"gazebo/{path} of a wheel"] += 1
    for path in ("joint/safety_controller", "link/contact", "link/contact_coefficients"):
        found[path] += len(robot.findall(path))
    for element in robot.findall("transmission//mechanicalReduction"):
        found["transmission/mechanicalReduction"] += (element.text or "").strip() not in (
            "1",
            "1.0",
        )
    return [f"{path} ({count}×)" for path, count in sorted(found.items()) if count]
