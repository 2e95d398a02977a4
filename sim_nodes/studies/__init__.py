"""Scenarios, sweeps and their reports."""

from sim_nodes.studies.results import Result
from sim_nodes.studies.scenarios import load_scenario

__all__ = ["Result", "load_scenario"]
