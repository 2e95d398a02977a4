# A wheel's design against the steepest slope and the energy for a metre.
scenario: wheel_design.yaml
grid:
  rover.wheel_radius: [0.15, 0.2, 0.25, 0.3]
  rover.grousers: [0, 12, 36]
