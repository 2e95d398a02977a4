"""A sensor: a range finder with one ray."""

from pydantic import Field

from sim_nodes.sensors import Sensor, SensorContext


class RangeFinder(Sensor):
    """Measures along its own x. Each field below is a key in the file."""

    message_type = "sensor_msgs/Range"

    max_range: float = Field(5.0, gt=0, le=1000, description="m")
    noise: float = Field(0.0, ge=0, description="standard deviation, m")

    def measure(self, context: SensorContext) -> float:
        (distance,) = context.cast([(1.0, 0.0, 0.0)], near=0.0, far=self.max_range)
        return distance + context.random.normal(0.0, self.noise)

    def message(self, reading: float) -> dict[str, object]:
        return {"radiation_type": 1, "max_range": self.max_range, "range": reading}
