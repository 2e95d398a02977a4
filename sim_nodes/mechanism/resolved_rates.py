"""The one inverse kinematics, for a rover's arm and a fixed one: damped least squares."""

import numpy as np

from sim_nodes.core.jit import Array

LEVER = 0.2  # m of position that a radian of orientation is worth
_DAMPING = 0.01  # near a singular pose
_FEW_JOINTS = 0.05  # the weight of orientation, for an arm that cannot have it all
_AT_LIMIT = 1e-3  # rad or m
_ASTRAY = 0.1  # share of the motion by which the other joints may fail to make up for one


def resolve(
    jacobian: Array, twist: Array, angles: Array, limits: tuple[Array, Array], most: Array
) -> tuple[Array, int]:
    """Return the joints' rates for a twist of the tool, and any joint whose limit stops it, or −1.

    If a joint is at its limit and the others cannot make up for it, all stop. To go on would take
    the tool somewhere that nobody asked for.

    Args:
        jacobian: From the joints' rates to the tool's linear and angular velocity.
        twist: What is wanted.
        angles: Of the joints now.
        limits: Their least and their greatest.
        most: Their greatest rates. All are scaled down together.
    """
    weights = np.repeat([1.0, LEVER * (1.0 if len(angles) > 5 else _FEW_JOINTS)], 3)
    weighted = jacobian * weights[:, None]
    damping = _DAMPING**2 * np.eye(len(angles))
    if len(angles) <= 5:
        damping *= _FEW_JOINTS**2
    rates = np.linalg.solve(weighted.T @ weighted + damping, weighted.T @ (twist * weights))
    wanted = weighted @ rates
    first = -1
    free = np.ones(len(angles), bool)
    while (
        stopped := free & (np.where(rates > 0, limits[1] - angles, angles - limits[0]) < _AT_LIMIT)
    ).any():
        first = int(np.where(stopped, abs(rates), -1).argmax()) if first < 0 else first
        free &= ~stopped
        others = weighted * free
        rates = np.linalg.solve(others.T @ others + damping, others.T @ wanted)
    if first >= 0:
        # In the measure of a full wrist, or an arm of few joints would tip its tool to go on.
        full = np.repeat([1.0, LEVER], 3) / weights
        if np.linalg.norm((weighted @ rates - wanted) * full) > _ASTRAY * np.linalg.norm(
            wanted * full
        ):
            return np.zeros(len(angles)), first
    return rates / max((abs(rates) / most).max(), 1.0), -1
