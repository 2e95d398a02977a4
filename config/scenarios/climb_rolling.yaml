# Half of the creep experiment: roll up a slope. The first step reaches steady state, and the
# second is measured. `sim-nodes figures` runs it, and climb_creep.yaml, on slopes of 0 to 31°.
kind: rover
gravity: mars
soil: dry_sand
terrain: {slope_deg: 20}
steps:
  - {do: drive, vx: 0.05, seconds: 60}
  - {do: drive, vx: 0.05, seconds: 60}
