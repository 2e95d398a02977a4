"""What a cube of the environment is made of."""

from sim_nodes.core.config import Config, number
from sim_nodes.core.records import Record


class MaterialValues(Record):
    """A `Material`, for the kernels."""

    mass: float
    damping: float
    stiffness: float
    friction: float
    density: float
    bed_depth: float
    bed_stiffness: float


class Impedance(Config):
    """A mass, a damper and a spring. The defaults are Chen and Huang's (2004)."""

    mass: float = number(0.36, 0, 1e4, "that a press must move, kg")
    damping: float = number(326.0, 0, 1e6, "against the speed of a press, N s/m")
    stiffness: float = number(1225.0, 0, 1e7, "against its depth, N/m")


class Material(Impedance):
    """A contact of depth d feels mass d'' + damping d' + stiffness d, and is never pulled."""

    stiffness: float = number(1225.0, 1, 1e7, "against the depth of a press, N/m")
    friction: float = number(0.0, 0, 3, "Coulomb's coefficient")
    density: float = number(1000.0, 1e-3, 3e4, "for the solid's mass and inertia, kg/m³")
    bed_depth: float = number(0.0, 0, 100, "of a harder layer, such as a buried rock, m")
    bed_stiffness: float = number(0.0, 0, 1e7, "that it adds, against the depth beyond that, N/m")

    def row(self) -> tuple[float, ...]:
        return tuple(getattr(self, name) for name in MaterialValues.__annotations__)


WALL_VALUES = ("height", "mass", "damping", "stiffness")


class Wall(Impedance):
    """A level wall."""

    height: float = number(0.0, -10, 10, "of its surface, m")

    def row(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, name)) for name in WALL_VALUES)
