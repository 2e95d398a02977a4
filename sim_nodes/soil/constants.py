"""The fitted constants of the `load_number` law, which all soils share.

`benchmarks/calibrate.py` fits them, and the manual's table is made from this one.
"""

from typing import NamedTuple


class Constant(NamedTuple):
    """One fitted number. `absent` is the value that takes its effect out of the law."""

    value: float
    absent: float
    meaning: str


CONSTANTS = {
    "bearing": Constant(5.06, 1.0, "the modulus of pressure against sinkage, over γ Nγ"),
    "cohesive_bearing": Constant(10.6, 0.0, "what cohesion adds to γ in that, over c / b"),
    "rim_grip": Constant(0.244, 10.0, "the friction coefficient of a bare rim"),
    "grouser_grip": Constant(0.127, 0.0, "what fully engaged grousers add to it"),
    "grouser_reach": Constant(
        0.0927, 1e-6, "N h over the circumference, at which they engage by 63%"
    ),
    "slip_scale": Constant(0.0369, 0.001, "the slip that mobilises half of the grip"),
    "rolling_resistance": Constant(0.0983, 0.0, "as a share of the load"),
    "critical_load_number": Constant(1.99, 1e3, "at which half of `overload_loss` has set in"),
    "overload_loss": Constant(0.522, 0.0, "the share of thrust that an overloaded wheel loses"),
    "dug_layer": Constant(0.1, 0.001, "that a slipping rim carries away, in radii"),
    "trench_thrust": Constant(
        1.77, 0.0, "against the wall that it digs, over load, for d / (d + r)"
    ),
    "ploughing_sinkage": Constant(3.23, 0.0, "added under a locked wheel, over that at rest"),
    "sideways_sinkage": Constant(0.377, 0.0, "the share by which that grows if it slides sideways"),
    "shedding": Constant(2.81, 1.0, "how much faster rolling sheds a heap than dragging builds it"),
    "tread_pressure": Constant(0.5, 0.0, "on a tread that ploughs, over that under the wheel"),
    "side_sweeping": Constant(2.22, 0.0, "how well a rolling wheel sweeps the heap from its side"),
    "wall_friction": Constant(0.286, 0.0, "of soil on a wheel's side, over tan φ"),
}
