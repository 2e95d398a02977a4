"""The ground against Diviner and Apollo, and the rover against closed forms."""

import csv
import math

import numpy as np
import pytest
from pytest import approx

from sim_nodes.rover import RoverConfig
from sim_nodes.thermal.ground import GroundTemperature
from sim_nodes.thermal.regolith import DEPTHS, REGOLITHS, STEFAN_BOLTZMANN, RegolithColumn, absorbed
from sim_nodes.thermal.rover import HeatBalance, Surroundings, ThermalPart

MOON = REGOLITHS["moon"]
HOURS = (np.arange(1536) + 1) / 64  # lunar, past noon, at the end of each step
SPACE = Surroundings(0, 0, 0, 0)


def day_at(latitude_deg, albedo=MOON.albedo):
    cosines = math.cos(math.radians(latitude_deg)) * np.cos((HOURS - 1 / 128) / 24 * math.tau)
    return absorbed(MOON._replace(albedo=albedo), 1361.0, cosines)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_night_is_as_diviner_measured_it(shared):
    """The paper's model was tuned on these."""
    rows = rows_of(shared / "data/thermal/diviner_night.csv")
    days = {name: RegolithColumn(MOON, day_at(float(name))).surface for name in ("0", "30")}
    ours = [np.interp(float(r["hours_past_noon"]), HOURS, days[r["latitude_deg"]]) for r in rows]
    assert ours == approx([float(row["kelvin"]) for row in rows], abs=3)


def test_the_extremes_and_means_are_those_measured(shared):
    """They are good to about 5 K. Apollo 17's is a known miss, which validation.md states."""
    for row in rows_of(shared / "data/thermal/spot_values.csv"):
        albedo = 0.06 if "apollo" in row["place"] else MOON.albedo  # of dark mare, as in the paper
        column = RegolithColumn(MOON, day_at(float(row["latitude_deg"]), albedo))
        day = column.surface
        ours = {"noon": day[-1], "midnight": day[767], "minimum": min(day)}
        ours["mean"] = np.interp(float(row["depth_m"]), DEPTHS, column.means)
        error = ours[row["quantity"]] - float(row["kelvin"])
        assert abs(error) < 5 or (row["place"] == "apollo17" and error == approx(-5.1, abs=0.1))


@pytest.mark.parametrize("latitude_deg", [0, 60, 85])
def test_the_ground_gives_out_in_a_day_what_it_takes_in(latitude_deg):
    day = day_at(latitude_deg)
    glow = 0.95 * STEFAN_BOLTZMANN * np.mean(np.array(RegolithColumn(MOON, day).surface) ** 4)
    assert glow == approx(day.mean() + MOON.heat_flow, rel=1e-3)


def test_a_world_has_that_same_day_by_its_own_sun():
    site = {"body": "moon", "time": "2027-02-17", "latitude_deg": 45, "longitude_deg": 10}
    world = RoverConfig.parse({"site": site, "terrain": {"slope_deg": 0}})
    ground = GroundTemperature(world.make_sky(world.make_terrain()))
    ours = [ground.at(0, 0, time) for time in np.linspace(0, MOON.day, 300)]
    ideal = RegolithColumn(MOON, day_at(45)).surface
    assert (min(ours), max(ours)) == approx((min(ideal), max(ideal)), rel=0.02)


def test_a_radiator_cools_as_its_closed_form_says():
    balance = HeatBalance({"box": ThermalPart(heat_capacity=5000, radiator_area=0.5)})
    for _ in range(1000):
        balance.advance(10, SPACE)
    rate = 0.5 * 0.85 * STEFAN_BOLTZMANN / 5000
    assert balance.temperatures[0] == approx((293**-3 + 3 * rate * 1e4) ** (-1 / 3), rel=1e-3)


def test_the_heat_balance_closes_and_a_heater_draws_what_the_cold_demands():
    parts = {
        "box": ThermalPart(
            heat_capacity=900, dissipation=1, heater_power=200, conductances={"fin": 0.5}
        ),
        "fin": ThermalPart(heat_capacity=200, radiator_area=0.2, area=0.4),
    }
    balance = HeatBalance(parts)
    for hour in range(48):
        heaters = balance.advance(3600, night := Surroundings(1361 * (hour < 9), 0.5, 90, 5))
    stored = balance.capacities @ (balance.temperatures - 293)
    assert balance.gained - balance.radiated == approx(stored, abs=1e-6 * balance.gained)
    box, fin = balance.temperatures
    assert box == approx(273) and heaters + 5 == approx(0.5 * (box - fin), rel=1e-3)
    assert balance.steady_heating(night) == approx(heaters, rel=1e-3)
