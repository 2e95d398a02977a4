# The other half of the creep experiment: the same soil and slope as climb_rolling.yaml.
kind: rover
gravity: mars
soil: dry_sand
terrain: {slope_deg: 20}
steps:
  - {do: creep, cycles: 6}
  - {do: creep, cycles: 6}
