"""A wheel-soil law: the built-in one, with the drag of sticky soil on a moving wheel."""

import numba

from sim_nodes.soil import ContactState, Motion, SoilValues, Traction, WheelValues, built_in_law


@numba.njit
def with_drag(
    soil: SoilValues,
    wheel: WheelValues,
    state: ContactState,
    motion: Motion,
    firmness: float,
    dt: float,
) -> Traction:
    """Take k b z v |v| from the drawbar pull, for a width b, a sinkage z and a speed v.

    k is the soil's first parameter, kg/m³.
    """
    usual = built_in_law(soil, wheel, state, motion, firmness, dt)
    front = wheel.width * max(motion.sinkage, 0.0)
    drag = soil.parameters[0] * front * motion.vx * abs(motion.vx)
    return Traction(
        usual.drawbar - drag, usual.side, usual.normal, usual.torque, usual.tilt, usual.twist
    )
