"""Rovers on planes, for tests of the physics."""

from sim_nodes.rover import Rover, RoverConfig

WEIGHT = 240 * 3.71


def rover_on(slope_deg=0, terrain=(), **world):
    return Rover(RoverConfig.parse({"terrain": {"slope_deg": slope_deg, **dict(terrain)}} | world))


def angle(rover, joint):
    return rover.joints.position[rover.joint_names.index(joint)]


def driven(rover, seconds, *twist):
    rover.drive(*twist)
    rover.advance(seconds)
    return rover
