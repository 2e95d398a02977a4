# Roll up a slope that is too steep until the wheels have dug in, then creep out of the holes.
kind: rover
gravity: mars
soil: dry_sand
terrain: {slope_deg: 25}
steps:
  - {do: drive, vx: 0.05, seconds: 120}
  - {do: creep, cycles: 24}
