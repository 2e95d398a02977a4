soil:
  n: 1.1
  kc: 990.0
  kphi: 1528430.0
  cohesion: 1040.0
  friction_deg: 28.0
  shear_modulus: 0.025
  exit_ratio: 0.0
  slip_sinkage: 0.0
  skid_sinkage: 0.0
  side_sinkage: 0.0
  smooth_loss: 0.0
  side_loss: 0.0
  grouser_shear: 0.0
  grouser_dig: 0.0
  rim_dig: 0.0
  backfill: 0.0
  bulldozing: 0.0
  repose_deg:
  density: 1500.0
  a1: 0.0
  v0: 0.001
  confirm_units: false
terrain:
  slope_deg: 0.0
kind: rover
steps:
- do: park
  seconds: 1.0
