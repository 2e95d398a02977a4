# A run with our own law and sensor, once my_parts is installed.
kind: rover
model: my_parts.soil:with_drag
soil: {preset: dry_sand, parameters: [1500]}
terrain: {slope_deg: 0}
rover:
  sensors:
    - {type: "my_parts.sensor:RangeFinder", name: height, position: [0.8, 0, 0], rpy_deg: [0, 90, 0]}
steps:
  - {do: drive, vx: 0.25, seconds: 10}
