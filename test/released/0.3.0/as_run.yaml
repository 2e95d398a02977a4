soil:
  n: 1.1
  kc: 990.0
  kphi: 1528430.0
  cohesion: 1040.0
  friction_deg: 28.0
  shear_modulus: 0.015
  measured_at: 9.81
  uncertainty:
    relative:
      cohesion: 0.2
terrain:
  slope_deg: 0.0
kind: rover
steps:
- do: drive
  seconds: 20.0
  vx: 0.1
