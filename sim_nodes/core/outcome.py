"""How a run ended. Summaries, exit statuses, reports, sweeps, studies and tests all read this."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

_LISTED = 3  # findings in a message


class _Code(str, Enum):
    """Its members are equal to their text, and print as it."""

    def __str__(self) -> str:
        return str(self.value)


class Status(_Code):
    """`passed`, `failed`, `unproven` or `diverged`. Each is equal to that text.

    A run is unproven if it gave no evidence either way, and diverged if its numbers are not to be
    trusted.
    """

    PASSED = "passed"
    FAILED = "failed"
    UNPROVEN = "unproven"
    DIVERGED = "diverged"


class Reason(_Code):
    """Why a run did not pass. Each is equal to its code, such as `"stuck"`, which is stable."""

    heading: str
    status: Status

    def __new__(cls, code: str, heading: str = "", status: Status = Status.FAILED) -> "Reason":
        reason = str.__new__(cls, code)
        reason._value_ = code
        reason.heading = heading
        reason.status = status
        return reason

    OVERTURNED = "overturned", "Overturned"
    STUCK = "stuck", "Stuck"
    SLID = "slid", "Slid"
    RAN_AWAY = "ran_away", "Ran away"
    LOST_CONTROL = "lost_control", "Lost control"
    OUT_OF_POWER = "out_of_power", "Out of power"
    OUT_OF_TIME = "out_of_time", "Out of time"
    MISSED_GOAL = "missed_goal", "Missed its goal"
    NO_ROUTE = "no_route", "No drivable route"
    NO_EARTH = "no_earth", "Out of the Earth's sight"
    NO_HAVEN = "no_haven", "No safe haven in reach"
    KEPT_OUT = "kept_out", "Entered an area to keep out of"
    TOO_COLD = "too_cold", "Too cold"
    TOO_HOT = "too_hot", "Too hot"
    COLLIDED = "collided", "Collided"
    LEFT_MAP = "left_map", "Left the map"
    REFUSED = "refused", "Refused"
    SANK = "sank", "Sank"
    TOO_MUCH_FORCE = "too_much_force", "Pressed too hard"
    JOINT_LIMIT = "joint_limit", "Stopped at a joint's limit"
    NO_CONTACT = "no_contact", "Never met the wall"
    CHATTER = "chatter", "Chatters"
    FORCE_CUT = "force_cut", "Force cut"
    CONTROLLER_ERROR = "controller_error", "The controller failed"
    REPLAY_DIFFERS = "replay_differs", "Differs from its recording"
    OUT_OF_RANGE = "out_of_range", "Outside the sweep's limits"
    NOT_RECORDED = "not_recorded", "Failed in an earlier release"
    UNSETTLED = "unsettled", "It ended too soon to tell", Status.UNPROVEN
    UNKNOWN_HORIZON = "unknown_horizon", "It depends on ground beyond the map", Status.UNPROVEN
    INTERRUPTED = "interrupted", "Interrupted", Status.UNPROVEN
    SENSOR_ERROR = "sensor_error", "A sensor failed", Status.UNPROVEN
    TOO_MANY_CONTACTS = "too_many_contacts", "Too many contacts", Status.UNPROVEN
    DIVERGED = "diverged", "Diverged", Status.DIVERGED


class Finding(NamedTuple):
    """One thing that went wrong.

    Attributes:
        reason: Its `Reason`.
        message: A sentence for people, which no program should parse.
        time: At which it began, s; None in a kind of scenario that has no time.
        place: Where it began, as (x, y) in the map or (x, y, z) in a scene, m; or empty.
    """

    reason: Reason
    message: str
    time: float | None = None
    place: tuple[float, ...] = ()


def _precedence(finding: Finding) -> tuple[object, ...]:
    status = finding.reason.status
    return (
        status != Status.DIVERGED,
        finding.reason not in (Reason.OVERTURNED, Reason.FORCE_CUT),
        status != Status.FAILED,
        finding.time or 0.0,
        finding.reason.value,
        finding.place,
    )


@dataclass(frozen=True, init=False)
class Outcome:
    """The verdict on a run. It passed if nothing was found.

    The first finding decides. That is a divergence, which puts all else in doubt; then an
    overturn or a cut by the safety layer; then the failure that began first; and then whatever
    left the run unproven.

    Args:
        findings: All that went wrong, in any order. They are kept, sorted, as `findings`.
    """

    findings: tuple[Finding, ...]

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        object.__setattr__(self, "findings", tuple(sorted(findings, key=_precedence)))

    @property
    def status(self) -> Status:
        """Its `Status`."""
        return self.findings[0].reason.status if self.findings else Status.PASSED

    @property
    def passed(self) -> bool:
        """Whether nothing was found."""
        return not self.findings

    @property
    def reason(self) -> Reason | None:
        """The `Reason`, unless it passed."""
        return self.findings[0].reason if self.findings else None

    @property
    def failed_at(self) -> float | None:
        """At which that began, s, if it is known."""
        return self.findings[0].time if self.findings else None

    @property
    def place(self) -> tuple[float, ...]:
        """Where that began, m, or an empty tuple."""
        return self.findings[0].place if self.findings else ()

    @property
    def message(self) -> str | None:
        """What went wrong, for people, unless it passed."""
        sentences = [finding.message for finding in self.findings[:_LISTED]]
        if (more := len(self.findings) - _LISTED) > 0:
            sentences.append(f"and {more} more")
        return "; ".join(sentences) or None

    def has(self, *reasons: Reason) -> bool:
        """Tell whether any finding, and not only the first, has one of these reasons."""
        return any(finding.reason in reasons for finding in self.findings)

    def fields(self) -> dict[str, float | str | None]:
        """Return it as the keys of a summary, or the columns of a table."""
        place = zip("xyz", self.place, strict=False)
        return {
            "outcome": self.status.value,
            "reason": self.reason.value if self.reason else None,
            "failed_at": None if self.failed_at is None else float(self.failed_at),
        } | {f"failed_{axis}": float(value) for axis, value in place}


OUTCOME_KEYS = ("outcome", "reason", "failed_at", "failed_x", "failed_y", "failed_z")
