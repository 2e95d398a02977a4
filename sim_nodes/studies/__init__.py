"""Scenarios, sweeps and their reports."""

from sim_nodes.studies.scenarios.loading import load_scenario
from sim_nodes.studies.scenarios.results import Result

__all__ = ["Result", "load_scenario"]
