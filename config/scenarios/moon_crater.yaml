# The straight way lies through a crater's shadow, and is more than the battery holds.
# The map is made up: a bowl 200 m across and 9 m deep, z = -9 (1 - r² / 100²)².
kind: traverse
site: {body: moon, time: 2027-02-17T12:00:00Z, latitude_deg: -87.5, longitude_deg: 60}
terrain: {file: ../maps/crater.asc, horizon: level}
soil: lunar
rover:
  suspension: rocker
  mass: 100
  battery:
    capacity_wh: 25
    idle_power: 50
    shadow_power: 60
    panels: [{area: 0.5, normal: [0, 1, 0]}, {area: 0.5, normal: [0, -1, 0]}]
start: {x: -115, y: 0}
goals: [{x: 115, y: 0}]
speed: 0.1
least_charge: 0.3
within_hours: 6
