"""RViz paints a whole link in its first colour, so ours are published with a link for each."""

from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from sim_nodes.mechanism.urdf.writing import COLOUR_PREFIX, add_joint


def split_by_colour(urdf: str) -> tuple[str, list[tuple[str, str]]]:
    """Return the URDF, and each new link after its parent. A user's own visuals stay put."""
    robot = fromstring(urdf)
    added = list[tuple[str, str]]()
    for link in robot.findall("link"):
        groups: dict[str, list[Element]] = {}
        for visual in link.findall("visual[material]"):
            groups.setdefault(visual.findall("material")[0].get("name", ""), []).append(visual)
        for colour in (name for name in list(groups)[1:] if name.startswith(COLOUR_PREFIX)):
            added.append(pair := (link.attrib["name"], f"{link.attrib['name']}_{colour}"))
            SubElement(robot, "link", name=pair[1]).extend(groups[colour])
            add_joint(robot, f"{pair[1]}_mount", "fixed", pair, np.eye(4))
            for visual in groups[colour]:
                link.remove(visual)
    return tostring(robot, "unicode") if added else urdf, added
