# The basic values are second-hand transcriptions. docs/soil.md gives each one's source, and
# docs/validation.md the fits. "Our choice" marks a value that the source does not give.

# The `cmu_sand` fit, rounded: the only data at hand that determine all seven. Other soils borrow
# them, and are better served by `sim-nodes fit` on runs of their own.
extensions: &usual
  exit_ratio: 0.5
  slip_sinkage: 0.4
  skid_sinkage: 0.4
  side_sinkage: 1.2
  grouser_shear: 2.7
  grouser_dig: 0.7
  bulldozing: 0.8

soils:
  # Wong, Theory of Ground Vehicles. shear_modulus is our choice.
  dry_sand:
    {<<: *usual, n: 1.1, kc: 990, kphi: 1528430, cohesion: 1040, friction_deg: 28, shear_modulus: 0.015}
  sandy_loam:
    {<<: *usual, n: 0.7, kc: 5270, kphi: 1515040, cohesion: 1720, friction_deg: 29, shear_modulus: 0.025}
  lete_sand:
    {<<: *usual, n: 0.79, kc: 102000, kphi: 5301000, cohesion: 1300, friction_deg: 31.1, shear_modulus: 0.015}
  # Project Chrono's lunar values.
  lunar:
    {<<: *usual, n: 1.0, kc: 1400, kphi: 820000, cohesion: 170, friction_deg: 35, shear_modulus: 0.0178}
  # DLR's simulant, very soft. shear_modulus is our choice.
  mars_simulant:
    {<<: *usual, n: 0.8, kc: 5790, kphi: 180000, cohesion: 300, friction_deg: 17.8, shear_modulus: 0.02}
  # Zhurong's site, mid-range of Ding et al. 2022. n and shear_modulus are our choice.
  utopia:
    {<<: *usual, n: 1.0, kc: 0, kphi: 3.63e6, cohesion: 3750, friction_deg: 27.5, shear_modulus: 0.015}
  # Carnegie Mellon's testbed sand, as its authors tuned it. All seven extensions are fitted.
  cmu_sand:
    {n: 1.46, kc: 0, kphi: 8.0e6, cohesion: 1000, friction_deg: 29, shear_modulus: 0.021,
     exit_ratio: 0.4948, slip_sinkage: 0.4241, skid_sinkage: 0.4205, side_sinkage: 1.253,
     grouser_shear: 2.661, grouser_dig: 0.7071, bulldozing: 0.8093}
  # Tohoku University's dry sand, as published. exit_ratio and grouser_shear are fitted.
  tohoku_sand:
    {<<: *usual, n: 1.38, kc: 85.0e3, kphi: 450.0e3, cohesion: 0, friction_deg: 27.5, shear_modulus: 0.012,
     exit_ratio: 1.0, grouser_shear: 4.541}
  # NASA's GRC-1, as others simulate it. exit_ratio and grouser_shear are fitted.
  grc1:
    {<<: *usual, n: 1.27, kc: -202.0e3, kphi: 2990.0e3, cohesion: 1587, friction_deg: 21, shear_modulus: 0.0184,
     exit_ratio: 0.2509, grouser_shear: 1.325}
