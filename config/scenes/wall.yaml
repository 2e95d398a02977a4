# The model of the wall that the slave presses: its top is 3 cm below the master's origin.
scene:
  - box: {size: [0.3, 0.3, 0.05]}
    position: [0, 0, -0.055]
    resolution: 0.005
