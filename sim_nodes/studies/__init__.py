"""Scenarios, sweeps and their reports."""

from sim_nodes.core.outcome import Finding, Outcome, Reason, Status
from sim_nodes.studies.episode import TickedEpisode
from sim_nodes.studies.results import Result
from sim_nodes.studies.runner import Scenario
from sim_nodes.studies.scenarios.loading import load_scenario

__all__ = [
    "Finding",
    "Outcome",
    "Reason",
    "Result",
    "Scenario",
    "Status",
    "TickedEpisode",
    "load_scenario",
]
