# A rover's arm picks a sample tube off the soil and seats it in a holder, two seconds away.
kind: manipulation
rover: {}
gravity: mars
task:
  gripper: {width: 0.04, force: 15}
  loose:
    tube: {cylinder: {radius: 0.008, length: 0.1}, mass: 0.06, position: [0, -0.06, 0.008], rpy_deg: [0, -90, 0]}
  scene:
    - box: {size: [0.05, 0.05, 0.04]}
      position: [0, 0.04, 0.02]
      subtract:
        - {cylinder: {radius: 0.009, length: 0.06}, position: [0, 0.04, 0.035]}
        - {cylinder: {radius: 0.009, top_radius: 0.017, length: 0.012}, position: [0, 0.04, 0.036]}
  path:
    - {t: 0, position: [-0.03, -0.06, 0.08]}
    - {t: 4, position: [-0.03, -0.06, 0.009]}
    - {t: 5, position: [-0.03, -0.06, 0.009], grip: true}
    - {t: 6, position: [-0.03, -0.06, 0.009]}
    - {t: 10, position: [-0.02, -0.04, 0.14]}
    - {t: 17, position: [0, 0.04, 0.14], rpy_deg: [0, 90, 0]}
    - {t: 18, position: [0, 0.04, 0.13], rpy_deg: [0, 90, 0]}
    - {t: 25, position: [0, 0.04, 0.086], rpy_deg: [0, 90, 0]}
    - {t: 26, position: [0, 0.04, 0.086], rpy_deg: [0, 90, 0], grip: false}
    - {t: 27, position: [0, 0.04, 0.086], rpy_deg: [0, 90, 0]}
    - {t: 29, position: [0.04, 0.04, 0.086], rpy_deg: [0, 90, 0]}
  goal: {body: tube, position: [0, 0.04, 0.055], tolerance: 0.004, tolerance_deg: 6, symmetry: 0}
  model_error: 0.001
  tilt_deg: 1
delay: 2.0
