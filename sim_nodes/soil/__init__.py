"""Wheel-soil forces: soils, presets and a single-wheel testbed."""

from sim_nodes.soil.soil import Soil, Wheel
from sim_nodes.soil.testbed import Trial, run_trials

__all__ = ["Soil", "Trial", "Wheel", "run_trials"]
