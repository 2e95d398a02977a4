# The basic values are second-hand transcriptions. docs/soil.md gives each one's source, and
# docs/validation.md the fits. "Our choice" marks a value that the source does not give.

# The `cmu_sand` fit, rounded, but for grouser_shear, rim_dig and backfill, which are our choice.
# Other soils borrow these, and are better served by `sim-nodes fit` on runs of their own.
extensions: &usual
  exit_ratio: 0.6
  slip_sinkage: 0.6
  skid_sinkage: 1.2
  side_sinkage: 4.0
  grouser_shear: 1.0
  grouser_dig: 0.7
  rim_dig: 0.02
  backfill: 1.0
  bulldozing: 1.8

soils:
  # Wong, Theory of Ground Vehicles. shear_modulus is our choice.
  dry_sand:
    {<<: *usual, n: 1.1, kc: 990, kphi: 1528430, cohesion: 1040, friction_deg: 28, shear_modulus: 0.015}
  # side_loss is fitted to one figure: how fast a Husky, on lugged tyres, turns in place.
  sandy_loam:
    {<<: *usual, n: 0.7, kc: 5270, kphi: 1515040, cohesion: 1720, friction_deg: 29, shear_modulus: 0.025,
     side_loss: 0.6}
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
  # Carnegie Mellon's testbed sand, as its authors tuned it. Its extensions are fitted.
  cmu_sand:
    {n: 1.46, kc: 0, kphi: 8.0e6, cohesion: 1000, friction_deg: 29, shear_modulus: 0.021,
     exit_ratio: 0.607, slip_sinkage: 0.673, skid_sinkage: 1.25, side_sinkage: 4.06,
     grouser_shear: 0, grouser_dig: 0.704, backfill: 0.743, bulldozing: 1.805}
  # Tohoku University's dry sand, as published. exit_ratio and grouser_shear are fitted.
  tohoku_sand:
    {<<: *usual, n: 1.38, kc: 85.0e3, kphi: 450.0e3, cohesion: 0, friction_deg: 27.5, shear_modulus: 0.012,
     exit_ratio: 1.0, grouser_shear: 2.635}
  # NASA's GRC-1, as others simulate it. cohesion and backfill are fitted to MGRU3. Its friction
  # is too low for the 30° bed that was driven on, so repose_deg is our choice.
  grc1:
    {<<: *usual, n: 1.27, kc: -202.0e3, kphi: 2990.0e3, cohesion: 756, friction_deg: 21, shear_modulus: 0.0184,
     grouser_shear: 0, backfill: 1.07, repose_deg: 40}
  # Scarecrow's two sands. smooth_loss and backfill are fitted. n, kc and kphi are dry_sand's, and
  # the rest our choice.
  dumont_dunes:
    {<<: *usual, n: 1.1, kc: 990, kphi: 1528430, cohesion: 0, friction_deg: 31, shear_modulus: 0.012,
     smooth_loss: 0.586, backfill: 3.09}
  mars_yard:
    {<<: *usual, n: 1.1, kc: 990, kphi: 1528430, cohesion: 200, friction_deg: 31, shear_modulus: 0.008,
     smooth_loss: 0.488, backfill: 1.74}
  # Scarab's loose GRC-1. cohesion, friction_deg and density are as published, n is grc1's, and kphi
  # and backfill are fitted. The other four were chosen by trial against the same runs.
  grc1_loose:
    {<<: *usual, n: 1.27, kc: 0, kphi: 8.77e6, cohesion: 0, friction_deg: 31.5, shear_modulus: 0.046,
     density: 1630, exit_ratio: 0.1, slip_sinkage: 0.3, rim_dig: 0.03, backfill: 1.39}
