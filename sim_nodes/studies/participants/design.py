"""A study's file, and the order in which each participant meets its conditions."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from sim_nodes.core.config import Config, InputFile, canonical, number
from sim_nodes.core.errors import InputError
from sim_nodes.studies.scenarios.loading import load_manipulation
from sim_nodes.studies.scenarios.manipulation import ManipulationScenario


class ScheduledTrial(NamedTuple):
    condition: str
    repeat: int  # from 1, or 0 for practice
    scenario: ManipulationScenario


def balanced_order(count: int, participant: int) -> list[int]:
    """Return a row of Williams's Latin square.

    Over `count` participants, or twice that if it is odd, each condition is in each place equally
    often, and follows each other one equally often.
    """
    first = [(place + 1) // 2 if place % 2 else -place // 2 for place in range(count)]
    if count % 2 == 0:
        return [(index + participant) % count for index in first]
    row = [(index + participant // 2) % count for index in first]
    return row[::-1] if participant % 2 else row


class Study(Config):
    """Every participant does every condition, in a block of trials."""

    scenario: InputFile = Field(description="of `kind: manipulation`")
    conditions: dict[str, dict[str, object]] = Field(
        min_length=1, max_length=50, description="for each name, the scenario's keys that it sets"
    )
    trials: int = number(3, 1, 1000, "of each condition")
    practice: int = number(0, 0, 1000, "trials before each block, which the report leaves out")
    seed: int = number(0, 0, 2**31 - 1, "of the trials' own seeds")
    questionnaire: Literal["none", "nasa_tlx"] = Field(
        "none", description="that a person is asked after each block"
    )

    def scenarios(self, source: Path) -> dict[str, ManipulationScenario]:
        base = load_manipulation(self.scenario)
        given = {key: getattr(base, key) for key in base.model_fields_set}
        found = {}
        for name, changes in self.conditions.items():
            try:
                found[name] = base.parse(given | _merged(base, changes), source)
            except InputError as error:
                raise InputError(f"condition '{name}': {error}") from None
        return found

    def schedule(self, source: Path, participant: int) -> list[ScheduledTrial]:
        """Return the trials of the participant who came in that place, from 0."""
        conditions = list(self.scenarios(source).items())
        trials = []
        for index in balanced_order(len(conditions), participant):
            name, scenario = conditions[index]
            for count in range(self.practice + self.trials):
                random = np.random.default_rng([self.seed, participant, index, count])
                seeded = scenario.replace(
                    seed=int(random.integers(2**31)), outages_from="first_move"
                )
                trials.append(ScheduledTrial(name, max(count + 1 - self.practice, 0), seeded))
        return trials


def _merged(base: Config, changes: dict[str, object]) -> dict[str, object]:
    """A mapping, such as `task: {tilt_deg: 5}`, changes only the keys that it names."""
    merged = {canonical(key): value for key, value in changes.items()}
    for key, value in merged.items():
        if isinstance(part := getattr(base, key, None), Config) and isinstance(value, dict):
            own = {canonical(name): each for name, each in value.items()}
            merged[key] = part.model_dump(exclude_unset=True) | own
        elif (
            key == "controller" and isinstance(value, dict) and "name" not in map(canonical, value)
        ):
            merged[key] = (part if isinstance(part, dict) else {"name": part}) | value
    return merged
