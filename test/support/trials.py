"""Teleoperated trials, as scenarios and tick by tick."""

import numpy as np

from sim_nodes.master.exchange import Handle
from sim_nodes.master.profile import Ratings
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.teleop.manipulation import Manipulation, ManipulationConfig

LEVEL = {"name": "surface_following", "tilt_deg": 0, "model_error": 0}


def trial(**keys):
    return parse_scenario({"kind": "manipulation"} | keys)


def stepped(master=None, **keys):
    return Manipulation(ManipulationConfig.parse(keys), master or Ratings())


def lead(remote, position, velocity=(0, 0, 0), led=True, turn=(1, 0, 0, 0), spin=(0, 0, 0)):
    """Take one tick, and return the wrench on the hand."""
    hand = Handle(*(np.array(each, float) for each in (position, velocity, turn, spin)))
    return remote.tick(hand, led, 0.0)
