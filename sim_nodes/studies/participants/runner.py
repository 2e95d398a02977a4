"""Takes a participant through a study. A trial counts once its score is stored."""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from sim_nodes import __version__
from sim_nodes.core.errors import InputError, SimulationError
from sim_nodes.core.inputs import noting_inputs
from sim_nodes.core.interrupts import uninterrupted
from sim_nodes.core.outcome import Reason
from sim_nodes.core.plugins import SOURCES
from sim_nodes.master.profile import load_profile
from sim_nodes.studies.folders import claim_folder, replacing
from sim_nodes.studies.participants.design import Study
from sim_nodes.studies.participants.report import FILES, save_results
from sim_nodes.studies.participants.scoring import read_ticks, score, score_forces_again
from sim_nodes.studies.participants.workload import Ask, ask_workload
from sim_nodes.studies.results import Summary
from sim_nodes.studies.scenarios.manipulation import ManipulationScenario
from sim_nodes.teleop.manipulation import Manipulation

RunTrial = Callable[[ManipulationScenario, Path], None]
"""Runs one trial, and writes its tick log to a new file."""
_STATE = "study.json"
_FORMAT = 1


def scripted_trial(scenario: ManipulationScenario, log: Path) -> None:
    with log.open("x", encoding="ascii") as file:
        outcome = scenario.run(tick_log=file).outcome
    if outcome.has(Reason.INTERRUPTED):
        raise KeyboardInterrupt
    if outcome.has(Reason.CONTROLLER_ERROR, Reason.DIVERGED):
        raise SimulationError(str(outcome.message), outcome.reason)


def _design(study: Study, path: Path) -> dict[str, object]:
    """Return all that must be the same for every participant."""
    scenarios = study.scenarios(path)
    with noting_inputs() as inputs:
        for scenario in scenarios.values():
            Manipulation(scenario, load_profile("simulated"))
    return study.model_dump(mode="json", exclude={"scenario", "questionnaire"}) | {
        "conditions": [
            [title, scenario.model_dump(mode="json", exclude_unset=True)]
            for title, scenario in scenarios.items()
        ],
        "arm_files": sorted(digest for file, digest in inputs.items() if not file.endswith(".py")),
    }


def _code(study: Study, path: Path) -> dict[str, str]:
    """Return the digest of each module of the user's controllers."""
    with noting_inputs() as inputs:
        study.scenarios(path)
    return {
        name: inputs[key] for name, s in SOURCES.items() if (key := str(s.path.resolve())) in inputs
    }


def run_participant(
    path: Path,
    folder: Path,
    name: str,
    run: RunTrial,
    master: str,
    say: Callable[[str], None],
    ask: Ask | None = None,
) -> None:
    """Run the trials that this participant lacks. After each, the table and report are whole.

    `ask` puts the questionnaire to a person.
    """
    if not re.fullmatch(r"\w[\w-]{0,39}", name := name.strip(), re.ASCII):
        raise InputError("--participant: use up to 40 letters, digits, - and _")
    study = Study.from_file(path)
    design = _design(study, path)
    code = _code(study, path)
    with claim_folder(folder, FILES, (folder / _STATE).exists()):
        state = {"study": _FORMAT, "design": design, "participants": [], "trials": []}
        if (folder / _STATE).exists():
            try:
                state = json.loads((folder / _STATE).read_bytes())
            except ValueError as error:
                raise InputError(f"{folder / _STATE} is damaged: {error}") from None
        people = state["participants"]
        rows = state["trials"]
        answers = state.setdefault("workload", [])
        assert isinstance(people, list) and isinstance(rows, list) and isinstance(answers, list)
        if state["design"] != design:
            raise InputError(
                f"{folder} has a study with other conditions or another arm: choose another --out"
            )
        if state.setdefault("code", code) != code:
            raise InputError(
                f"a controller has been edited since the trials in {folder} were run: put it back, "
                "or choose another --out"
            )
        if any((row["master"] == "scripted") != (master == "scripted") for row in rows):
            raise InputError(
                f"{folder} would mix scripted trials with people's: choose another --out"
            )

        def save() -> None:
            with uninterrupted(), replacing(folder, []) as staging:
                (staging / _STATE).write_text(json.dumps(state, indent=1), encoding="utf-8")
                save_results(staging, path.name, list(study.conditions), rows, answers)

        def ask_about_whole_blocks() -> None:
            own = Counter(row["condition"] for row in rows if row["participant"] == name)
            asked = {row["condition"] for row in answers if row["participant"] == name}
            for condition, count in own.items():
                whole = count == study.practice + study.trials
                if ask and study.questionnaire != "none" and whole and condition not in asked:
                    answers.append(
                        {"participant": name, "condition": condition} | ask_workload(ask)
                    )
                    save()

        scenarios = study.scenarios(path)
        for stored in rows:
            score_forces_again(scenarios[stored["condition"]], stored, folder / stored["log"])
        name = next((known for known in people if known.lower() == name.lower()), name)
        if name not in people:
            people.append(name)
        schedule = study.schedule(path, people.index(name))
        finished = sum(row["participant"] == name for row in rows)
        (folder / "logs").mkdir(exist_ok=True)
        ask_about_whole_blocks()
        for number, trial in enumerate(schedule[finished:], finished + 1):
            say(f"{name}: trial {number} of {len(schedule)}{'' if trial.repeat else ', practice'}")
            log = folder / "logs" / f"{name}_{number:03}.csv"
            _set_aside(log)
            run(trial.scenario, log)
            row: Summary = {"participant": name, "trial": number, "condition": trial.condition}
            row |= {"repeat": trial.repeat, "seed": trial.scenario.seed, "master": master}
            row |= score(trial.scenario, read_ticks(log))
            rows.append(row | {"log": f"logs/{log.name}", "version": __version__})
            save()
            ask_about_whole_blocks()
        if finished == len(schedule):
            save()


def _set_aside(log: Path) -> None:
    """Keep the log of a trial that was interrupted."""
    if log.exists():
        count = len(list(log.parent.glob(f"{log.stem}.interrupted*")))
        log.rename(log.with_suffix(f".interrupted{count + 1}.csv"))
