# The chance of climbing each slope at a fifth of the wheels' speed, over the published range of
# Utopia Planitia's soil (Ding et al. 2022). Each value is drawn evenly and on its own.
scenario: climb_rolling.yaml
grid:
  terrain.slope_deg: [10, 15, 20, 22.5, 25, 27.5, 30, 32.5, 35, 40]
  soil: [utopia]
random:
  soil.kphi: [1.39e6, 5.87e6]
  soil.cohesion: [1500, 6000]
  soil.friction_deg: [21, 34]
samples: 20
passes:
  last_step_speed: [0.01, 1]
