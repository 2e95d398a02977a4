"""The wheel-soil law as a table: each effect with its equation, its source and its constants.

The kernels read every constant from a `SoilValues` record, which is filled from this table. The
manual's table is made from it, and `benchmarks/calibrate.py` fits the values marked as fitted.

Symbols: r, b and h are the wheel's radius, width and grouser height, and N its number of grousers.
s is the slip, θ1 the entry angle, z the depth that carries the load, and d the depth dug.
"""

from typing import Literal, NamedTuple


class Constant(NamedTuple):
    """One number of the law."""

    shared: float  # for every soil that has `measured_at`
    textbook: float  # for every other soil, where it switches the effect off if it can
    origin: Literal["fitted", "chosen"]
    meaning: str


class Effect(NamedTuple):
    """One physical effect."""

    name: str
    equation: str
    source: str
    constants: dict[str, Constant]


def _chosen(value: float, meaning: str) -> Constant:
    return Constant(value, value, "chosen", meaning)


EFFECTS = (
    Effect(
        "Gravity",
        "kphi′ = kphi g / `measured_at`, and so for kc on a soil without cohesion",
        "Terzaghi's bearing capacity; Reece's (1965) form of Bekker's law",
        {},
    ),
    Effect(
        "Shear that scales with the patch",
        "K′ = K r θ1 / L, and the rim slides at rω − v all along the arc",
        "Dimensional similarity: sand has no length of its own",
        {
            "patch_length": Constant(0.166, 0.0, "fitted", "L, at which K holds, m; 0 keeps K"),
            "rolling_shear": Constant(0.0, 1.0, "chosen", "share of the shear of pure rolling"),
        },
    ),
    Effect(
        "Cohesion",
        "tan φ′ = tan φ + μ x / (μ + x), where x = c b r θc / W for the load W",
        "Mohr-Coulomb, over an arc that does not grow as the wheel sinks",
        {
            "cohesion_arc": Constant(0.162, 0.0, "fitted", "θc, rad; 0 takes the whole arc"),
            "cohesion_limit": _chosen(0.4, "μ, the most that cohesion adds"),
        },
    ),
    Effect(
        "Rear contact",
        "The arc ends θ2 = e θ1 behind the axle, and less as the wheel skids or sinks by slip",
        "Wong and Reece (1967)",
        {"exit_ratio": Constant(0.797, 0.0, "fitted", "e")},
    ),
    Effect(
        "Burial",
        "A wheel that sinks towards its axle meets a further resistance W u (z / r − z0)",
        "Our form. The arc alone would let a buried wheel roll more easily",
        {
            "burial_drag": Constant(0.6, 0.0, "chosen", "u"),
            "burial_depth": _chosen(0.7, "z0"),
            "sidling": Constant(
                0.554, 0.0, "fitted", "share of all resistance lost going sideways"
            ),
        },
    ),
    Effect(
        "Grip",
        "A driving rim uses G (1 − l (1 − E)) of the soil's strength, and a dragged one all of "
        "it. Grousers engage by E = C h / max(h + λ z, ρ r), and cover C = 1 − exp(−N / N0)",
        "Interface friction; Bekker's grouser thrust, spread around the rim",
        {
            "rim_grip": Constant(0.511, 1.0, "fitted", "G"),
            "smooth_loss": Constant(0.191, 0.0, "fitted", "l"),
            "grouser_burial": Constant(0.181, 0.0, "fitted", "λ"),
            "full_grouser": Constant(0.0, 0.12, "chosen", "ρ"),
            "grouser_count": Constant(21.3, 0.0, "fitted", "N0; 0 makes any number enough"),
            "tallest_grouser": Constant(0.2, 0.12, "chosen", "most h / r that counts"),
            "skid_grip": Constant(1.0, 0.0, "chosen", "share of the loss that a skid wins back"),
            "grouser_shear": _chosen(0.0, "strength gained for each h / r"),
            "side_loss": Constant(
                0.148, 0.0, "fitted", "share of the strength lost along the axle"
            ),
        },
    ),
    Effect(
        "Slip sinkage",
        "The depth for a given pressure grows by 1 + a s when driving, and likewise in skid and "
        "in sideways motion",
        "Lyasko (2010); Ding et al. (2010)",
        {
            "slip_sinkage": Constant(0.124, 0.0, "fitted", "a, driving"),
            "skid_sinkage": Constant(1.51, 0.0, "fitted", "a, locked"),
            "side_sinkage": Constant(3.4, 0.0, "fitted", "a, sideways"),
            "shedding": Constant(
                6.66, 6.0, "fitted", "how much faster rolling sheds a heap than drift builds it"
            ),
            "settling_radii": _chosen(2.0, "travel in which sinkage follows slip, radii"),
        },
    ),
    Effect(
        "Digging",
        "A slipping rim carries off a layer t = p C h + q r, and digs to "
        "d (1 + d / (δ r)) = t s / (1 − s). Climbing out of the hole costs its slope",
        "Conservation of volume",
        {
            "grouser_dig": Constant(1.58, 0.0, "fitted", "p"),
            "rim_dig": Constant(0.0284, 0.0, "fitted", "q"),
            "half_dig": Constant(0.138, 0.25, "fitted", "δ, at which half of it falls back"),
            "dig_radii": _chosen(1.5, "travel in which digging follows slip, radii"),
            "deepest_dig": _chosen(3.0, "radii"),
        },
    ),
    Effect(
        "Backfill",
        "The soil thrown behind adds B d / (d + α r + β √(2 r z)) to the rim's thrust",
        "Our form, for the slow approach to a stall that every tilt bed shows",
        {
            "backfill": Constant(1.84, 0.0, "fitted", "B"),
            "backfill_radii": Constant(0.0, 0.5, "chosen", "α"),
            "backfill_patch": Constant(0.446, 0.0, "fitted", "β"),
            "missing": Constant(1.0, 0.0, "chosen", "share that misses a wheel going sideways"),
            "running_off": _chosen(0.3, "share of the repose slope over which it runs downhill"),
        },
    ),
    Effect(
        "Bulldozing",
        "A buried face that pushes soil meets P (γ z Kp + 2 c √Kp), with Kp = tan²(45° + φ/2)",
        "Rankine's passive earth pressure",
        {
            "bulldozing": Constant(2.07, 0.0, "fitted", "P, which stands for the heap ahead"),
            "tread_share": Constant(0.417, 0.43, "fitted", "of a flat wall's force, on a tread"),
            "wall_friction": Constant(0.461, 0.6, "fitted", "of tan φ, on a wheel's side"),
            "sweeping": Constant(
                2.41, 3.0, "fitted", "how well a turning rim sweeps a heap from its side"
            ),
            "spin_sweeping": Constant(0.0584, 0.0, "fitted", "the same for one that only spins"),
            "glancing": Constant(
                0.1, 0.1, "fitted", "angle from 90° within which the tread stops pushing, rad"
            ),
        },
    ),
    Effect(
        "Repose",
        "Ground near its steepest slope β gives way: at β it holds only W tan β uphill",
        "An infinite slope's stability",
        {"giving_way": Constant(0.15, 0.0, "chosen", "share of tan β over which that sets in")},
    ),
    Effect(
        "Memory",
        "Soil that was pressed by p bears 1 + p / z times as hard",
        "Repeated loading, after Holm (1969)",
        {"firmest": _chosen(4.0, "the most, at which a rut stops deepening")},
    ),
    Effect(
        "Transients",
        "Damping and averaging, which leave every steady state alone",
        "Numerical",
        {
            "reversal_length": _chosen(0.008, "travel in which a reaction changes sides, m"),
            "slip_length": _chosen(0.01, "travel over which slip is averaged, m"),
            "normal_damping": _chosen(0.02, "over the contact's stiffness, s"),
            "shear_damping": _chosen(0.03, "over the shear's stiffness, s"),
            "soft_shear": _chosen(0.025, "K beyond which that grows as K², m"),
        },
    ),
)
CONSTANTS = {name: constant for effect in EFFECTS for name, constant in effect.constants.items()}
OWN_CONSTANTS = (
    "exit_ratio",
    "slip_sinkage",
    "skid_sinkage",
    "side_sinkage",
    "smooth_loss",
    "side_loss",
    "grouser_shear",
    "grouser_dig",
    "rim_dig",
    "backfill",
    "bulldozing",
)
"""The constants that a soil may set for itself, by keys of the same names."""
