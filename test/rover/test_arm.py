"""The arm: its kinematics, its tool in the soil, and the link to it across a delay."""

import io
import math

import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy.optimize import minimize_scalar
from support import ROOT
from transforms3d.euler import euler2quat

from sim_nodes import InputError, RefusedError
from sim_nodes.haptics import Environment
from sim_nodes.rover import Rover, RoverConfig
from sim_nodes.rover.control import commands
from sim_nodes.rover.control.executor import CommandExecutor
from sim_nodes.soil import Soil
from sim_nodes.studies import load_scenario
from sim_nodes.studies.scenarios.loading import parse_scenario
from sim_nodes.teleop.models.ground import GroundMap
from sim_nodes.teleop.slaves.depth import ground_cloud

SAND = Soil.parse("dry_sand")


def armed(arm=None, **world):
    return Rover(RoverConfig.parse({"soil": SAND, "rover": {"arm": arm or {}}} | world))


def go(rover, *position, turn=None, speed=0.1, **limit):
    distance = math.dist(rover.tool.position, position)
    rover.reach(position, turn, speed, **limit)
    rover.advance(distance / speed + 1)


def earthmoving(depth, rake, width, soil=SAND, gravity=3.71):
    """Balance the wedge's forces as vectors, with shear on its sides, and find its weakest base."""
    phi = math.radians(soil.friction_deg)
    unit_weight = soil.density * gravity
    at_rest = (1 - math.sin(phi)) * unit_weight * depth / 3

    def force(beta):
        area = depth**2 / 2 * (1 / math.tan(rake) + 1 / math.tan(beta))
        shear = soil.cohesion * width * depth / math.sin(beta)
        shear += 2 * area * (soil.cohesion + at_rest * math.tan(phi))
        loads = (0, unit_weight * area * width) + shear * np.array([math.cos(beta), math.sin(beta)])
        blade = math.sin(rake + 2 * phi / 3), math.cos(rake + 2 * phi / 3)
        base = -math.sin(beta + phi), math.cos(beta + phi)
        return np.linalg.solve(np.transpose([blade, base]), loads)[0]

    return minimize_scalar(force, bounds=(0.05, math.pi - rake - 5 * phi / 3 - 0.1)).fun


@pytest.mark.parametrize("rake", [20, 45, 70])
@pytest.mark.slow
def test_a_blades_force_is_that_of_the_earthmoving_equation(rake):
    """Without ruts, so that no pile grows."""
    rover = armed(terrain={"slope_deg": 0, "ruts": False})
    turn = euler2quat(0, math.radians(20 - rake), 0)
    for y, depth in ((-0.3, 0.02), (0.0, 0.04), (0.3, 0.06)):
        go(rover, 1.5, y, 0.05, turn=turn, speed=0.3)
        go(rover, 1.4, y, -depth, turn=turn)
        rover.reach((1.1, y, -depth), turn, 0.05)
        rover.advance(4)
        assert np.linalg.norm(rover.tool.force) == approx(
            earthmoving(depth, math.radians(rake), 0.08), rel=0.15
        )
        go(rover, 1.1, y, 0.1, turn=turn, speed=0.3)


def test_a_scoops_drag_grows_as_it_fills():
    rover = armed({"tool_width": 0.16}, soil="toyoura")
    go(rover, 1.55, 0, 0.02)
    go(rover, 1.5, 0, -0.03)
    rover.reach((1.1, 0, -0.03), speed=0.05)
    rover.advance(1.5)
    early = rover.tool
    rover.advance(5)
    assert rover.tool.scooped_mass > 2 * early.scooped_mass
    assert rover.tool.force[0] > 1.5 * early.force[0] > 0


DOZER = {"suspension": "rocker", "axles": 2, "mass": 450, "wheel_radius": 0.25}
DOZER |= {"wheel_width": 0.2, "wheelbase": 1.5, "track": 1.5}


@pytest.mark.parametrize("tool", ["blade", "mesh"])
def test_a_blade_keeps_its_depth_and_pushes_a_growing_pile(tool, tmp_path):
    trimesh.creation.box((0.005, 0.8, 0.3)).export(tmp_path / "blade.stl")
    shape = {"tool_width": 0.8} if tool == "blade" else {"tool_file": tmp_path / "blade.stl"}
    rover = armed(rover=DOZER | {"arm": {"tool": tool} | shape}, soil="lunar", gravity="moon")
    go(rover, 1.5, 0, -0.025)
    rover.stop()

    def on_chassis():
        return np.linalg.solve(rover.link_pose(rover.mechanism.base), [*rover.tool.position, 1])

    held = on_chassis()
    rover.drive(0.05)
    rover.advance(5)
    early = rover.tool.force[0]
    rover.advance(25)
    assert rover.tool.force[0] < 1.5 * early < 0
    assert rover.pose.x > 0.5 and rover.tool.position[2] < -0.01
    assert on_chassis() == approx(held, abs=0.015)  # so it goes down only as the wheels dig in
    heaps = rover.heaps()
    pile = heaps[heaps[:, 0] > rover.tool.position[0]]
    assert pile[:, 2].max() > 0.08
    assert heaps[:, 2].sum() == approx(rover.ruts()[:, 2].sum(), rel=1e-3)


@pytest.mark.parametrize("tool", ["scoop", "blade", "mesh"])
def test_a_large_tool_starts_above_the_ground(tool, tmp_path):
    trimesh.creation.box((0.1, 1.0, 0.9)).export(tmp_path / "tall.stl")
    shape = {"tool_file": tmp_path / "tall.stl"} if tool == "mesh" else {"tool_width": 1.0}
    rover = armed(rover=DOZER | {"arm": {"tool": tool} | shape}, soil="lunar", gravity="moon")
    assert rover.tool.position[2] > 0.03 and not rover.tool.force.any()


@pytest.mark.parametrize(("inches", "pounds"), [(1.0, 9.0), (2.0, 20.8), (4.0, 40.3)])
def test_a_footpads_drag_is_near_that_measured_by_bendix(inches, pounds):
    soil = {"density": 658, "friction_deg": 40, "cohesion": 0, "n": 1, "kc": 0, "kphi": 1.3e5}
    pad = {"tool": "probe", "tool_width": 0.1524, "torque": 1000, "speed": 2}
    rover = armed(pad, soil={"preset": "dry_sand"} | soil, gravity="earth")
    for height in (0.05, -0.0254 * inches):
        go(rover, 1.3, -0.4, height, speed=0.3)
    rover.reach((1.3, 0.4, -0.0254 * inches), speed=0.85)
    rover.advance(0.6)
    assert -rover.tool.force[1] == approx(4.448 * pounds, rel=0.35)


def test_a_scoop_fills_leaves_a_trench_and_spills_and_no_soil_is_lost():
    rover = armed()

    def missing():
        return (rover.ruts()[:, 2].sum() - rover.heaps()[:, 2].sum()) * 0.05**2 * SAND.density

    for point in ((1.5, 0, 0.02), (1.4, 0, -0.04), (1.15, 0, -0.04), (1.1, 0, 0.2)):
        go(rover, *point)
    held, ruts = rover.tool.scooped_mass, rover.ruts()
    assert held > 0.3 and missing() == approx(held, rel=0.02)
    assert rover.tool.wrench[2] == approx(-3.71 * held, rel=0.02)
    trench = ruts[(abs(ruts[:, 0] - 1.275) < 0.1) & (abs(ruts[:, 1]) < 0.1), 2]
    assert trench.sum() * 0.05**2 / 0.2 == approx(0.08 * 0.04, rel=0.1)
    go(rover, 1.3, 0.4, 0.2, turn=euler2quat(0, -1.0, 0))
    rover.advance(3)
    assert rover.tool.scooped_mass < 0.01 and abs(missing()) < 0.02 * held


def test_a_probe_meets_bekkers_pressure_then_a_buried_rock_and_pushes_the_rover():
    rock = {"x": 1.35, "y": 0, "height": 0.1, "radius": 0.4, "buried": 0.17}
    rover = armed({"tool": "probe"}, terrain={"slope_deg": 0, "rocks": [rock]})
    weight = rover.wheels.load.sum()
    go(rover, 1.35, 0, 0.01)
    rover.reach((1.35, 0, -0.06), speed=0.02)
    for _ in range(2):
        rover.advance(1.5)
        pressure = (SAND.kc / 0.2 + SAND.kphi * 3.71 / 9.81) * (-rover.tool.position[2]) ** SAND.n
        assert rover.tool.force[2] == approx(pressure * math.pi * 0.015**2 / 4, rel=0.05)
    assert not rover.touches_rock
    forces = []
    rover.world.every(0.005, lambda: forces.append(np.linalg.norm(rover.tool.force)))
    go(rover, 1.35, 0, -0.2, speed=0.05, force_limit=80)
    assert rover.touches_rock and rover.tool.position[2] == approx(-0.08, abs=0.012)
    assert forces[-1] == approx(80, rel=0.03) and max(forces) < 90
    assert weight - rover.wheels.load.sum() == approx(rover.tool.force[2], rel=0.05)


def test_a_pose_is_reached_on_a_slope_and_a_restore_repeats_it():
    rover, turn = (
        armed(terrain={"slope_deg": 10}, start={"yaw_deg": 90}),
        euler2quat(0.3, -0.2, 1.9),
    )
    rover.reach((0.3, 1.2, 0.4), turn)
    rover.advance(1)
    before = rover.snapshot()
    rover.advance(5)
    tool = rover.tool
    assert tool.position == approx((0.3, 1.2, 0.4), abs=1e-3) and abs(tool.turn @ turn) > 1 - 1e-5
    rover.restore(before)
    rover.advance(5)
    assert np.array_equal(rover.tool.position, tool.position)


def test_a_urdf_takes_the_built_in_arm_or_a_tool_on_a_chain_of_its_own():
    cart = armed(rover={"urdf": ROOT / "examples/cart.urdf.xacro", "arm": {"tool": "probe"}})
    go(cart, *(goal := cart.tool.position + np.array([-0.03, 0.05, 0.03])))
    assert cart.tool.position == approx(goal, abs=1e-3)
    mast = armed({"tool": "probe", "link": "mast_tilt_link", "position": [0.5, 0, 0]})
    assert mast.mechanism.groups["arm"] == ("mast_pan", "mast_tilt")
    go(mast, *(goal := mast.tool.position + np.array([-0.5, 0.5, 0])), speed=0.2)
    mast.advance(2)
    assert mast.tool.position == approx(goal, abs=0.01)
    with pytest.raises(InputError, match="no motor moves"):
        armed({"link": "base_link"})
    with pytest.raises(RefusedError, match="no `arm`"):
        Rover().reach((1, 0, 0))


def test_a_point_out_of_reach_fails_the_step():
    steps = [{"do": "reach", "position": [3, 0, 0.3], "seconds": 5}]
    assert (
        "at the limit of the joint `arm_elbow`"
        in parse_scenario({"kind": "rover", "rover": {"arm": {}}, "steps": steps}).run().error
    )


def test_the_shared_scenario_digs(shared):
    result = load_scenario(shared / "scenarios/rover_dig.yaml").run()
    assert result.error is None and result.log["scooped_mass"][-1] > 0.3
    assert result.log["tool_z"].min() == approx(-0.04, abs=0.002)


def test_the_cameras_cloud_has_the_ground_and_not_the_arm():
    rover = Rover(RoverConfig.from_file(ROOT / "config/dig.yaml"))
    cloud = ground_cloud(rover)
    assert len(cloud) > 5000 and abs(cloud[:, 2]).max() < 2e-3


def test_a_touch_corrects_a_tilted_models_shape_and_stiffness():
    known = GroundMap(np.zeros(3), 3.0, 2000.0)
    x, y = np.mgrid[-0.4:0.4:0.005, -0.4:0.4:0.005]
    known.see(np.column_stack([x.ravel(), y.ravel(), 0.3 * x.ravel() - 0.01]))
    normal = np.array([-0.3, 0, 1]) / math.hypot(0.3, 1)
    for depth in np.arange(0, 0.004, 2e-4):
        known.feel(-depth * normal, 6000 * depth * normal)
    (ground,) = known.solids()
    assert ground.grid.heights[18][18] == approx(0, abs=1e-3)
    assert ground.grid.heights[0][0] == approx(-0.118, abs=1e-3)
    assert ground.regions[0].material.stiffness == approx(6000, rel=0.05)


@pytest.mark.parametrize("task", ["rock", "buried"])
@pytest.mark.slow
def test_across_a_delay_the_arm_presses_little_harder_than_the_hand_did(task):
    ticks = io.StringIO()
    scenario = parse_scenario({"kind": "probing", "task": task, "delay": 0.5, "seed": 100})
    result = scenario.run(tick_log=ticks)
    assert result.outcome.passed, result.error
    assert result.log["tool_force"].max() < result.log["felt_force"].max() + 15
    assert ticks.getvalue().count("\n") == 1 + round(1000 * result.log["t"][-1])


@pytest.mark.parametrize("held", [False, True])
def test_the_arm_brakes_when_streamed_targets_cease(held):
    live = CommandExecutor(RoverConfig.parse({"rover": {"arm": {}}}))
    tool = live.arbiter().rover.tool.position.copy()
    live.apply(commands.Aim(position=np.add(tool, (0, 0.3, 0)), turn=(1, 0, 0, 0), held=held))
    live.advance(6)
    moved = live.arbiter().rover.tool.position[1] - tool[1]
    assert moved == approx(0.3 if held else 0.1 * live.timeout, abs=0.02)


def test_a_model_that_arrives_around_a_deep_tool_pushes_it_up():
    known = GroundMap(np.array([0.0, 0.0, 0.15]), 3.0, 2000.0)
    known.see(np.zeros((1, 3)))
    assert Environment(known.solids()).move([0.003, 0.003, -0.08]).force[2] > 0


def test_a_long_soft_arm_comes_to_rest(shared):
    scenario = load_scenario(shared / "cases/arms/reach_oscillates.yaml")
    rover = Rover(scenario)
    rover.reach([1.08, 0, 0.3], speed=0.2)
    rover.advance(12)
    tips = []
    rover.world.every(0.02, lambda: tips.append(rover.tool.position))
    rover.advance(2)
    assert abs(np.array(tips) - (1.08, 0, 0.3)).max() < 5e-4


@pytest.mark.parametrize("lead", [0.004, 0.008, 0.011])
def test_a_scoop_that_turns_back_cuts_after_the_same_way_whatever_led_there(lead):
    rover = armed({"tool": "scoop"})
    go(rover, 1.42 - lead, 0, 0.03)
    go(rover, 1.45, 0, -0.04, speed=0.03)
    turned = rover.tool.position[0]
    go(rover, turned - 0.018, 0, -0.04, speed=0.02)
    assert 0 < rover.tool.force[0] < 15


def test_a_short_step_bears_a_stiff_wrist():
    def give(stiffness):
        slab = {
            "slope_deg": 0,
            "steps": [{"x": 1.5, "y": 0, "size": [0.6, 1], "height": 0.1}],
        }
        rover = armed({"tool": "probe", "stiffness": stiffness}, terrain=slab, step=0.001)
        go(rover, 1.4, 0, 0.15)
        go(rover, 1.4, 0, 0.05, speed=0.02, force_limit=60)
        return (0.1 - rover.tool.position[2]) / rover.tool.force[2]

    assert 1 / (give(5e4) - give(2e5)) == approx(1 / (1 / 5e4 - 1 / 2e5), rel=0.1)
