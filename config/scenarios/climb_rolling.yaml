# Half of the creep experiment: roll up a slope. The first step reaches steady state, and the
# second is measured. `sim-nodes figures` runs it, and climb_creep.yaml, on slopes of 0 to 31°.
kind: rover
gravity: mars
soil: dry_sand
terrain: {slope_deg: 20}
steps:    # on this slope it hardly advances, which is the experiment's result and no failure
  - {do: drive, vx: 0.05, seconds: 60, least_progress: 0}
  - {do: drive, vx: 0.05, seconds: 60, least_progress: 0}
