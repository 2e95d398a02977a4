"""Wheel-soil forces: soils, presets, a single-wheel testbed, and the signature of a law."""

from sim_nodes.soil.load_number import traction as built_in_law
from sim_nodes.soil.soil import Soil, Wheel
from sim_nodes.soil.state import ContactState, Motion, SoilLaw, SoilValues, Traction, WheelValues
from sim_nodes.soil.testbed import SteadyState, Trial, run_trials

__all__ = [
    "ContactState",
    "Motion",
    "Soil",
    "SoilLaw",
    "SoilValues",
    "SteadyState",
    "Traction",
    "Trial",
    "Wheel",
    "WheelValues",
    "built_in_law",
    "run_trials",
]
