"""A kind of scenario: `kind: my_parts.drop:Drop` lets a mass fall, which must land gently."""

from sim_nodes.studies import Finding, Reason, Scenario, TickedEpisode


class Drop(Scenario):
    height: float = 1.0  # m
    gravity: float = 1.62  # m/s²
    log_every: float = 0.1  # s

    def build(self) -> "Fall":
        return Fall(self)


class Fall(TickedEpisode):
    columns = ("t", "z", "speed")

    def __init__(self, drop: Drop) -> None:
        super().__init__(tick=0.001, seconds=60)
        self.z, self.speed, self.gravity = drop.height, 0.0, drop.gravity

    def step(self) -> bool:
        if self.z <= 0:
            return False
        self.speed += self.gravity * self.tick
        self.z -= self.speed * self.tick
        return True

    def row(self) -> tuple[float, ...]:
        return self.time, self.z, self.speed

    def figures(self) -> dict[str, float]:
        return {"seconds": self.time, "top_speed": self.speed}

    def findings(self, finished: bool) -> list[Finding]:
        too_fast = finished and self.speed > 2
        return [Finding(Reason.COLLIDED, "it landed too fast", self.time)] if too_fast else []
