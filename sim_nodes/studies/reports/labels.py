"""What figures and soils are called in a report."""

from sim_nodes.mechanism import Description, load_mechanism
from sim_nodes.mechanism.description import EQUIPMENT
from sim_nodes.soil.soil import Soil, presets

_LABELS = {
    "failed_at": "the trouble began at, s",
    "failed_x": "at x, m",
    "failed_y": "at y, m",
    "failed_z": "at z, m",
    "seconds": "time, s",
    "stopping_distance": "stopping distance, m",
    "goal_error": "distance from the goal, m",
    "max_sideslip_deg": "greatest sideslip, °",
    "x": "ended east, m",
    "y": "ended north, m",
    "yaw": "final heading, rad",
    "distance": "distance, m",
    "last_step_speed": "speed in the last step, m/s",
    "mean_slip": "mean slip, 0 to 1",
    "max_sinkage": "deepest sinkage, m",
    "max_tilt_deg": "greatest tilt, °",
    "energy": "energy, J",
    "energy_per_metre": "energy for a metre, J/m",
    "peak_torque": "peak wheel torque, N m",
    "drift": "odometry's drift, m",
    "slid": "slid, m",
    "least_progress": "least share of a step's way that was made",
    "max_tool_depth": "tool's greatest depth, m",
    "peak_tool_force": "peak force on the tool, N",
    "checks_failed": "checks that differ from the recording",
    "chatter": "greatest swing of a chattering force, N",
    "least_twist_scale": "least share of a twist that was followed",
    "battery_charge": "battery's charge, 0 to 1",
    "motor_losses": "losses in the motors, J",
    "solar_energy": "from the panels, J",
    "scooped_mass": "in the scoop, kg",
    "checks_passed": "checks against the recording",
    "max_energy_error": "greatest change of energy, J",
    "max_force": "greatest force, N",
    "max_torque": "greatest torque, N m",
    "max_shown_error": "screen's greatest error, m",
    "arrived": "arrived, 0 or 1",
    "success": "success, 0 or 1",
    "on_rock": "ended on the rock, 0 or 1",
    "force_error": "force felt against force met, RMS, N",
    "goal_x": "the goal's true x, m",
    "goal_y": "its y, m",
    "goal_z": "its z, m",
    "goal_error_deg": "angle from the goal, °",
    "peak_force": "peak force, N",
    "last_force": "final force, N",
    "peak_virtual_force": "model's peak force, N",
    "peak_master_force": "master's peak force, N",
    "peak_slave_force": "slave's peak force, N",
    "master_rms_share": "master's RMS error, share of the peak",
    "slave_rms_share": "slave's RMS error, share of the peak",
    "wall_height": "wall's estimated height, m",
    "wall_mass": "its mass, kg",
    "wall_damping": "its damping, N s/m",
    "wall_stiffness": "its stiffness, N/m",
    "mean_drawbar": "mean drawbar pull, N",
    "mean_sinkage": "mean sinkage, m",
    "mean_side_force": "mean side force, N",
    "mean_torque": "mean torque, N m",
    "steepest_slope_deg": "steepest slope, at 60% slip, °",
    "stall_slope_deg": "slope on which it stalls, °",
    "level_slip": "slip on the level, 0 to 1",
    "level_sinkage": "sinkage on the level, m",
    "level_energy_per_metre": "energy for a level metre, J/m",
    "top_speed": "top speed, m/s",
    "delivered": "commands delivered, 0 to 1",
    "mean_delay": "their mean delay, s",
    "max_delay": "their longest delay, s",
    "return_delivered": "reports delivered, 0 to 1",
    "return_mean_delay": "reports' mean delay, s",
    "return_max_delay": "reports' longest delay, s",
    "depth": "tool's final depth in the solids, m",
    "hours": "time, h",
    "planned_hours": "planned time, h",
    "waiting_hours": "planned waiting, h",
    "least_charge": "least charge, 0 to 1",
    "planned_least_charge": "planned least charge, 0 to 1",
    "drawn_energy": "energy drawn, J",
    "planned_energy": "planned energy, J",
    "drawn_wh": "energy drawn, Wh",
    "planned_wh": "planned energy, Wh",
    "planned_distance": "planned distance, m",
    "replans": "times that it planned again",
    "distance_without_earth": "driven without the Earth, m",
    "survival_hours": "lives where it ends, up to 720 h",
    "survival_ends_by_temperature": "that life ends by temperature, 0 or 1",
    "horizon_limit_deg": "highest ground beyond the map that it bears, °",
    "plan_resolution": "the plan's grid, m",
    "plan_time_slot": "the plan's time slot, s",
    "earth_share": "share of the time in sight of the Earth",
    "contact_share": "share of the stroke in contact",
    "master_energy": "work done on the hand, at the tool's scale, J",
    "slave_energy": "work done on the arm, J",
    "peak_energy_made": "most energy that the controller had made, J",
    "wheel_torque": "torque on a wheel there, N m",
    "passed": "chance of passing",
}


def label(key: str) -> str:
    """A count, which has no unit, keeps its name."""
    rover, _, name = key.rpartition("/")
    figure, _, end = name.rpartition("_")
    if end in ("low", "high") and figure in _LABELS:
        return f"{_LABELS[figure]}: {end} end of the 90% band"
    text = _LABELS.get(name, name.replace("_", " "))
    return f"{rover}: {text}" if rover else text


def soil_label(soil: Soil) -> str:
    own = soil.model_dump(exclude={"migrated"})
    same = (n for n in presets() if Soil.parse(n).model_dump(exclude={"migrated"}) == own)
    preset = next(same, None)
    return preset or f"soil of {soil.friction_deg:g}° and {soil.cohesion:g} Pa"


def rover_label(rover: Description) -> str:
    """Return a URDF's own name, a preset's if the rover is that, and else its layout."""
    if rover.imported:
        return load_mechanism(rover).name
    preset = Description.parse(rover.preset)
    if rover.model_dump(exclude=EQUIPMENT) == preset.model_dump(exclude=EQUIPMENT):
        return rover.preset
    return f"{2 * rover.axles}-wheeled {rover.suspension.replace('_', '-')} layout"
