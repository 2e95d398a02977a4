kind: rover
soil: dry_sand
terrain: {slope_deg: 0}
steps: [{do: drive, vx: 0.1, seconds: 2}]
