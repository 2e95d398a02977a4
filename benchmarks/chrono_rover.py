"""Project Chrono's Curiosity on SCM soil: CPU seconds per simulated second. rover.py runs it.

The settings are the fastest that we found to converge: a direct solver (the default one gives
negative slip at this step), plain cylinders for wheels, and a tight patch of soil under each.
"""

import json
import sys
import time
from pathlib import Path

import pychrono as chrono
from pychrono import robot, vehicle

STEP, SPIN, RADIUS, WIDTH = 0.002, 0.8, 0.25, 0.4
SETTLING, TIMED = 2.0, 4.0
Vector = chrono.ChVectorD

chrono.SetChronoDataPath(f"{Path(sys.prefix, 'share/chrono/data')}/")
system = chrono.ChSystemSMC()
solver = chrono.ChSolverSparseLU()
system.SetNumThreads(1, 1, 1)
system.Set_G_acc(Vector(0, 0, -3.71))
solver.LockSparsityPattern(True)
system.SetSolver(solver)

curiosity = robot.Curiosity(
    system, robot.CuriosityChassisType_FullRover, robot.CuriosityWheelType_CylWheel
)
driver = robot.CuriositySpeedDriver(1.0, SPIN)
curiosity.SetDriver(driver)
curiosity.Initialize(chrono.ChFrameD(Vector(-4, 0, 0.006), chrono.QUNIT))
body = curiosity.GetChassis().GetBody()

ground = vehicle.SCMDeformableTerrain(system, False)
steel = chrono.ChMaterialSurfaceSMC()
ground.SetSoilParameters(820_000, 1400, 1.0, 170, 35, 0.0178, 4e6, 1e4)
ground.EnableBulldozing(False)
for wheel in (curiosity.GetWheel(index).GetBody() for index in range(6)):
    shape = wheel.GetCollisionModel()
    shape.ClearModel()
    shape.AddCylinder(steel, RADIUS, RADIUS, WIDTH / 2)
    shape.BuildModel()
    ground.AddMovingPatch(body, wheel.GetPos() - body.GetPos(), Vector(0.34, WIDTH + 0.04, 1.0))
ground.Initialize(14, 4, 0.05)

marks = []
for seconds in (SETTLING, TIMED):
    for _ in range(round(seconds / STEP)):
        curiosity.Update()
        system.DoStepDynamics(STEP)
    marks.append((time.process_time(), body.GetPos().x))
cost, speed = ((end - start) / TIMED for start, end in zip(*marks))  # noqa: B905
print(json.dumps({"cost": cost, "slip": 1 - speed / (SPIN * RADIUS)}))
