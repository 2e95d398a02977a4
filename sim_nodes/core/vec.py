"""Three-vectors and quaternions (w, x, y, z) as tuples, which kernels keep in registers."""

import math

from sim_nodes.core.jit import Array, kernel, subkernel

Vec = tuple[float, float, float]
Quat = tuple[float, float, float, float]
ZERO: Vec = (0.0, 0.0, 0.0)
IDENTITY: Quat = (1.0, 0.0, 0.0, 0.0)


@subkernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def vec(a: Array) -> Vec:
    return (a[0], a[1], a[2])


@subkernel
def quat(a: Array) -> Quat:
    return (a[0], a[1], a[2], a[3])


@subkernel
def put(out: Array, values: tuple[float, ...]) -> None:
    for i, value in enumerate(values):
        out[i] = value


@subkernel
def add(a: Vec, b: Vec) -> Vec:
    return (a[0] + b[0], a[1] + b[1], a[2] + b[2])


@subkernel
def sub(a: Vec, b: Vec) -> Vec:
    return (a[0] - b[0], a[1] - b[1], a[2] - b[2])


@subkernel
def scale(a: Vec, s: float) -> Vec:
    return (a[0] * s, a[1] * s, a[2] * s)


@subkernel
def add_scaled(a: Vec, b: Vec, s: float) -> Vec:
    return (a[0] + b[0] * s, a[1] + b[1] * s, a[2] + b[2] * s)


@subkernel
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@subkernel
def cross(a: Vec, b: Vec) -> Vec:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@subkernel
def norm(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@subkernel
def unit(a: Vec) -> Vec:
    """Return `a` at length 1, or zero if it has no direction."""
    return scale(a, 1.0 / max(norm(a), 1e-150))


@subkernel
def limit(a: Vec, most: float) -> Vec:
    """Shorten `a` to at most `most`, keeping its direction."""
    length = norm(a)
    return scale(a, most / length) if length > most else a


@subkernel
def rotate(q: Quat, a: Vec) -> Vec:
    axis = (q[1], q[2], q[3])
    twice = scale(cross(axis, a), 2.0)
    return add(add_scaled(a, twice, q[0]), cross(axis, twice))


@subkernel
def inverse(q: Quat) -> Quat:
    return (q[0], -q[1], -q[2], -q[3])


@subkernel
def compose(p: Quat, q: Quat) -> Quat:
    """Return the rotation `q` followed by `p`, normalised."""
    a = (p[1], p[2], p[3])
    b = (q[1], q[2], q[3])
    w = p[0] * q[0] - dot(a, b)
    v = add_scaled(add_scaled(cross(a, b), b, p[0]), a, q[0])
    size = math.sqrt(w * w + dot(v, v))
    return (w / size, v[0] / size, v[1] / size, v[2] / size)


@subkernel
def turned(q: Quat, rotation: Vec) -> Quat:
    """Return `q` turned further by a rotation vector in the world's axes."""
    angle = norm(rotation)
    axis = scale(unit(rotation), math.sin(angle / 2))
    return compose((math.cos(angle / 2), axis[0], axis[1], axis[2]), q)


@subkernel
def turn_between(start: Quat, end: Quat) -> Vec:
    """Return the shortest rotation vector, in the world's axes, that takes `start` to `end`."""
    q = compose(end, inverse(start))
    axis = (q[1], q[2], q[3])
    return scale(unit(axis), math.copysign(2 * math.atan2(norm(axis), abs(q[0])), q[0]))
