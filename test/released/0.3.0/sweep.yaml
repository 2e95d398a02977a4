{scenario: drive.yaml, grid: {terrain.slope_deg: [0, 35, 5, 34]}}
