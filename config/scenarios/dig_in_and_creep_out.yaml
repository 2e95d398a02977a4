# Roll up a slope that is too steep until the belly is on the ground, then creep out of the holes.
kind: rover
gravity: mars
soil: dry_sand
terrain: {slope_deg: 29}
steps:
  - {do: drive, vx: 0.1, seconds: 120}
  - {do: creep, cycles: 24}
