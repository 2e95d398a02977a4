"""Sensors' readings, as topics."""

import functools
from collections.abc import Mapping

from sim_nodes.core import fields
from sim_nodes.core.errors import InputError
from sim_nodes.core.fields import Fields
from sim_nodes.core.plugins import is_plugin
from sim_nodes.rover import Rover
from sim_nodes.sensors import Sensor, SensorTopic
from sim_nodes.telemetry.cdr import Topic, field_names
from sim_nodes.telemetry.state import Names


def sensor_topics(rover: Rover, names: Names, sensor: Sensor) -> list[Topic]:
    """Return the topics of one sensor, which go out together."""
    # A message's variances follow the rate at which samples really come.
    sampled = sensor.model_copy(update={"rate": min(sensor.rate, 1 / rover.world.step)})

    readings: dict[tuple[float, bytes], object] = {}

    def reading() -> object:
        """Its topics share one, unless the rover has been put elsewhere since."""
        moment = rover.time, rover.motion[0].tobytes()
        if moment not in readings:
            readings.clear()
            readings[moment] = rover.sense(sensor.name)
        return readings[moment]

    def make(topic: SensorTopic, stamped: bool, stamp: Fields) -> Mapping[str, object]:
        message = topic.message(reading() if topic.measured else None)
        frame = names.frames + (topic.frame or sensor.frame_id or sensor.reading_frame)
        if not isinstance(message, Mapping):
            raise InputError("`message` must return a dict")
        return {"header": fields.header(stamp, frame), **message} if stamped else message

    owner = f"sensor '{sensor.name}' ({sensor.type})" if is_plugin(sensor.type) else ""
    topics = []
    for topic in sampled.topics([*rover.mechanism.sensors.values()]):
        try:
            stamped = "header" in field_names(topic.message_type, sensor.message_definition)
        except InputError as error:
            raise InputError(f"{owner}: {error}") from None
        maker = functools.partial(make, topic, stamped)
        name = names.topics + topic.name
        topics.append(Topic(name, topic.message_type, maker, False, topic.best_effort, owner))
    return topics
