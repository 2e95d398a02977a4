# A floor with a hard half, a socket cut from a block, and a block on a spring.
scene:
  - box: {size: [0.24, 0.24, 0.02]}
    position: [0, 0, -0.04]
    resolution: 0.004
    material: {friction: 0.3}
    regions:
      - {size: [0.24, 0.12, 0.1], position: [0, 0.06, -0.04], material: {stiffness: 20000}}
  - box: {size: [0.04, 0.04, 0.02]}
    position: [0.05, 0, -0.02]
    subtract:
      - {box: {size: [0.02, 0.02, 0.04]}, position: [0.05, 0, -0.01]}
  - box: {size: [0.03, 0.03, 0.03]}
    position: [-0.05, 0, -0.01]
    movable: {mass: 0.1, damping: 5, stiffness: 80}
