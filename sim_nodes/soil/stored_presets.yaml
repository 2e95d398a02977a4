# The presets of earlier releases, which stored files hold in full. Never change a value here.
constants:
  - &first {exit_ratio: 0.5, slip_sinkage: 0.4, skid_sinkage: 0.4, side_sinkage: 1.2,
            grouser_shear: 2.7, grouser_dig: 0.7, bulldozing: 0.8}
  - &second {exit_ratio: 0.6, slip_sinkage: 0.6, skid_sinkage: 1.2, side_sinkage: 4.0,
             grouser_shear: 1.0, grouser_dig: 0.7, rim_dig: 0.02, backfill: 1.0, bulldozing: 1.8}
releases:
  # d1cf576
  - dry_sand:
      {<<: *first, n: 1.1, kc: 990, kphi: 1528430, cohesion: 1040, friction_deg: 28, shear_modulus: 0.015}
    sandy_loam:
      {<<: *first, n: 0.7, kc: 5270, kphi: 1515040, cohesion: 1720, friction_deg: 29, shear_modulus: 0.025}
    lete_sand:
      {<<: *first, n: 0.79, kc: 102000, kphi: 5301000, cohesion: 1300, friction_deg: 31.1, shear_modulus: 0.015}
    lunar:
      {<<: *first, n: 1.0, kc: 1400, kphi: 820000, cohesion: 170, friction_deg: 35, shear_modulus: 0.0178}
    mars_simulant:
      {<<: *first, n: 0.8, kc: 5790, kphi: 180000, cohesion: 300, friction_deg: 17.8, shear_modulus: 0.02}
    utopia:
      {<<: *first, n: 1.0, kc: 0, kphi: 3.63e6, cohesion: 3750, friction_deg: 27.5, shear_modulus: 0.015}
    cmu_sand:
      {n: 1.46, kc: 0, kphi: 8.0e6, cohesion: 1000, friction_deg: 29, shear_modulus: 0.021,
       exit_ratio: 0.4948, slip_sinkage: 0.4241, skid_sinkage: 0.4205, side_sinkage: 1.253,
       grouser_shear: 2.661, grouser_dig: 0.7071, bulldozing: 0.8093}
    tohoku_sand:
      {<<: *first, n: 1.38, kc: 85.0e3, kphi: 450.0e3, cohesion: 0, friction_deg: 27.5, shear_modulus: 0.012,
       exit_ratio: 1.0, grouser_shear: 4.541}
    grc1:
      {<<: *first, n: 1.27, kc: -202.0e3, kphi: 2990.0e3, cohesion: 1587, friction_deg: 21, shear_modulus: 0.0184,
       exit_ratio: 0.2509, grouser_shear: 1.325}
  # b31e1f3
  - dry_sand:
      {<<: *second, n: 1.1, kc: 990, kphi: 1528430, cohesion: 1040, friction_deg: 28, shear_modulus: 0.015}
    sandy_loam:
      {<<: *second, n: 0.7, kc: 5270, kphi: 1515040, cohesion: 1720, friction_deg: 29, shear_modulus: 0.025,
       side_loss: 0.6}
    lete_sand:
      {<<: *second, n: 0.79, kc: 102000, kphi: 5301000, cohesion: 1300, friction_deg: 31.1, shear_modulus: 0.015}
    lunar:
      {<<: *second, n: 1.0, kc: 1400, kphi: 820000, cohesion: 170, friction_deg: 35, shear_modulus: 0.0178}
    mars_simulant:
      {<<: *second, n: 0.8, kc: 5790, kphi: 180000, cohesion: 300, friction_deg: 17.8, shear_modulus: 0.02}
    utopia:
      {<<: *second, n: 1.0, kc: 0, kphi: 3.63e6, cohesion: 3750, friction_deg: 27.5, shear_modulus: 0.015}
    cmu_sand:
      {n: 1.46, kc: 0, kphi: 8.0e6, cohesion: 1000, friction_deg: 29, shear_modulus: 0.021,
       exit_ratio: 0.607, slip_sinkage: 0.673, skid_sinkage: 1.25, side_sinkage: 4.06,
       grouser_shear: 0, grouser_dig: 0.704, backfill: 0.743, bulldozing: 1.805}
    tohoku_sand:
      {<<: *second, n: 1.38, kc: 85.0e3, kphi: 450.0e3, cohesion: 0, friction_deg: 27.5, shear_modulus: 0.012,
       exit_ratio: 1.0, grouser_shear: 2.635}
    grc1:
      {<<: *second, n: 1.27, kc: -202.0e3, kphi: 2990.0e3, cohesion: 756, friction_deg: 21, shear_modulus: 0.0184,
       grouser_shear: 0, backfill: 1.07, repose_deg: 40}
    dumont_dunes:
      {<<: *second, n: 1.1, kc: 990, kphi: 1528430, cohesion: 0, friction_deg: 31, shear_modulus: 0.012,
       smooth_loss: 0.586, backfill: 3.09}
    mars_yard:
      {<<: *second, n: 1.1, kc: 990, kphi: 1528430, cohesion: 200, friction_deg: 31, shear_modulus: 0.008,
       smooth_loss: 0.488, backfill: 1.74}
    grc1_loose:
      {<<: *second, n: 1.27, kc: 0, kphi: 8.77e6, cohesion: 0, friction_deg: 31.5, shear_modulus: 0.046,
       density: 1630, exit_ratio: 0.1, slip_sinkage: 0.3, rim_dig: 0.03, backfill: 1.39}
  # a8d884f: those whose values were fitted to a rig
  - toyoura: {n: 1.0, kc: 0, kphi: 2.2e5, cohesion: 0, friction_deg: 38, shear_modulus: 0.0114, measured_at: 9.81}
    gale_sand:
      {n: 1.0, kc: 0, kphi: 3.86e5, cohesion: 0, friction_deg: 30, shear_modulus: 0.0314, measured_at: 3.71,
       repose_deg: 34}
    cmu_sand:
      {n: 1.46, kc: 0, kphi: 7.59e6, cohesion: 1000, friction_deg: 28.1, shear_modulus: 0.0189, measured_at: 9.81}
    tohoku_sand:
      {n: 1.38, kc: 0, kphi: 2.0e7, cohesion: 0, friction_deg: 37.8, shear_modulus: 0.00774, measured_at: 9.81,
       backfill: 0.897}
    grc1:
      {n: 1.27, kc: 0, kphi: 1.12e6, cohesion: 0, friction_deg: 29, shear_modulus: 0.00554, measured_at: 9.81,
       repose_deg: 40}
    dumont_dunes:
      {n: 1.1, kc: 0, kphi: 1.72e6, cohesion: 0, friction_deg: 27.2, shear_modulus: 0.0139, measured_at: 9.81,
       repose_deg: 34}
    mars_yard:
      {n: 1.1, kc: 0, kphi: 1.52e6, cohesion: 200, friction_deg: 27.6, shear_modulus: 0.00333, measured_at: 9.81,
       repose_deg: 34}
    grc1_loose:
      {n: 1.27, kc: 0, kphi: 1.98e7, cohesion: 0, friction_deg: 32.6, shear_modulus: 0.0495, measured_at: 9.81,
       repose_deg: 34, density: 1630}
