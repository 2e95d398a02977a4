kind: rover
soil: {preset: dry_sand, measured_at: earth, uncertainty: {relative: {cohesion: 0.2}}}
terrain: {slope_deg: 0}
steps: [{do: drive, vx: 0.1, seconds: 20}]
