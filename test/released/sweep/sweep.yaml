{scenario: drive.yaml, grid: {terrain.slope_deg: [0, 2, 4, 6]}}
