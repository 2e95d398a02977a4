import numpy as np
import pytest
from pytest import approx

from sim_nodes import InputError, SimulationError
from sim_nodes.pendulum import Link, Pendulum, PendulumConfig
from sim_nodes.teleop import payload

RODS = PendulumConfig(gravity=2.0, angles=(3.0, 3.5, 1.5), rates=(0.8, 0.5, -9.0))
BUILDERS_LINKS = [
    (0.17279974, 0.25817200, 0.15999993, 1.0004347e-4, 1.4770955e-3),
    (0.2287, 0.27942778, 0.20293921, 3.1415952e-4, 2.5957663e-4),
    (0.2413, 0.11862423, 0.18370874, 1.6873904e-4, 1.0e-5),
]


def history(pendulum, count, interval, read):
    values = []
    for _ in range(count):
        values.append(read(pendulum))
        pendulum.advance(interval)
    return np.array(values)


def test_matches_a_real_triple_pendulum(shared):
    data = np.loadtxt(shared / "data/pendulum/measured_swing.csv", delimiter=",", skiprows=1)
    links = [dict(zip(Link.model_fields, row, strict=True)) for row in BUILDERS_LINKS]
    for segment in range(4):
        rows = data[data[:, 0] == segment]
        config = PendulumConfig(
            gravity=9.80834, links=links, angles=rows[0, 2:5], rates=rows[0, 5:8]
        )
        angles = history(Pendulum(config), len(rows), 0.01, lambda p: p.angles)
        assert np.sqrt(np.mean((angles - rows[:, 2:5]) ** 2)) < 0.006


@pytest.mark.parametrize(
    ("integrator", "order", "step"),
    [
        ("euler", 1, 1e-4),
        ("heun", 2, 1e-3),
        ("verlet", 2, 1e-3),
        ("rk4", 4, 2e-3),
        ("gauss", 4, 4e-3),
    ],
)
def test_each_integrator_shows_its_order(integrator, order, step):
    def end(step):
        pendulum = Pendulum(RODS.replace(integrator=integrator, step=step))
        pendulum.advance(0.6)
        return pendulum.angles

    coarse, middle, fine = end(step), end(step / 2), end(step / 4)
    assert np.log2(np.linalg.norm(coarse - middle) / np.linalg.norm(middle - fine)) == approx(
        order, abs=0.2
    )


def hour_of_energy_errors(integrator):
    energy = history(Pendulum(RODS.replace(integrator=integrator)), 3601, 1.0, lambda p: p.energy)
    return energy / energy[0] - 1


@pytest.mark.slow
def test_gauss_keeps_energy_for_an_hour():
    assert abs(hour_of_energy_errors("gauss")).max() < 1e-8


@pytest.mark.slow
def test_verlet_does_not_drift_where_heun_does():
    verlet, heun = hour_of_energy_errors("verlet"), hour_of_energy_errors("heun")
    assert abs(verlet[-600:].mean() - verlet[:600].mean()) < 0.5 * verlet[:600].std()
    assert abs(heun[-600:].mean() - heun[:600].mean()) > 3 * heun[:600].std()


@pytest.mark.parametrize("count", [1, 7])
def test_any_number_of_links_conserves_energy(count):
    pendulum = Pendulum(
        PendulumConfig(links=[{"length": 0.3, "mass": 1}] * count, angles=[2.5] * count, step=2e-4)
    )
    assert np.ptp(history(pendulum, 20, 0.1, lambda p: p.energy)) < 1e-7
    assert pendulum.kinetic_energy > 0


def test_switching_integrator_keeps_the_motion_and_reset_restores_the_start():
    switched, steady = Pendulum(RODS), Pendulum(RODS)
    switched.advance(0.5)
    switched.integrator = "RK4"
    switched.advance(0.5)
    steady.advance(1.0)
    assert switched.angles == approx(steady.angles, abs=1e-6)
    switched.reset()
    assert (switched.time, *switched.rates) == approx((0, *RODS.rates))
    with pytest.raises(InputError, match="valid: euler, heun, rk4, verlet, gauss"):
        switched.integrator = "leapfrog"


def test_divergence_is_reported_and_keeps_the_last_good_state():
    pendulum = Pendulum(RODS.replace(integrator="euler", step=0.1))
    with pytest.raises(SimulationError, match="diverged"):
        pendulum.advance(1000)
    again = Pendulum(pendulum.config)
    again.advance(pendulum.time)
    assert pendulum.time > 0 and pendulum.angles == approx(again.angles)


def test_a_steadily_accelerating_pivot_tilts_gravity():
    """A rod that starts hanging swings between there and twice the tilt, with a known period."""
    pendulum = Pendulum(PendulumConfig(gravity=3.71, links=[{"length": 0.5, "mass": 0.2}]))
    pendulum.accelerate_pivot(0.2, 0.3)
    tilt, rate = np.arctan2(0.2, 4.01), np.sqrt(1.5 * np.hypot(0.2, 4.01) / 0.5)
    times = np.arange(400) * 0.01
    expected = np.pi + tilt * (1 - np.cos(rate * (1 - tilt**2 / 16) * times))
    assert history(pendulum, 400, 0.01, lambda p: p.angles[0]) == approx(expected, abs=2e-6)


def test_a_push_adds_the_tools_work():
    pendulum = Pendulum(PendulumConfig(gravity=3.71))
    times = np.arange(0, 3, payload.PERIOD)
    path = np.column_stack(
        [-0.06 + 0.2 * np.sin(np.pi * times / 1.5) ** 2 * (times < 1.5), np.full(len(times), -0.7)]
    )
    path[times > 1.3, 0] -= times[times > 1.3] - 1.3
    before, work = pendulum.energy, 0.0
    for tool, stride in zip(path, np.gradient(path, axis=0), strict=True):
        force = payload.push_with_tool(pendulum, tool)
        work += force @ stride
        pendulum.advance(payload.PERIOD)
    assert not force.any()
    assert work > 0.02
    assert pendulum.energy - before == approx(work, rel=0.02)


def test_a_reset_ends_a_push():
    pushed, fresh = Pendulum(), Pendulum()
    pushed.push(0, 0.1, (3, 0))
    pushed.accelerate_pivot(2, 0)
    pushed.reset()
    pushed.advance(0.5)
    fresh.advance(0.5)
    assert pushed.angles.tolist() == fresh.angles.tolist()
