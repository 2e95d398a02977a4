# docs/soil.md gives each value's source. Those marked as fitted come from benchmarks/calibrate.py.

# Our estimate of how far a site differs from the sample that its values describe.
uncertainty: &usual {relative: {friction_deg: 0.07, kphi: 0.4, shear_modulus: 0.25}}

soils:
  dry_sand:
    {n: 1.1, kc: 990, kphi: 1528430, cohesion: 1040, friction_deg: 28, shear_modulus: 0.015,
     measured_at: earth, uncertainty: *usual}
  sandy_loam:
    {n: 0.7, kc: 5270, kphi: 1515040, cohesion: 1720, friction_deg: 29, shear_modulus: 0.025,
     side_loss: 0.6, measured_at: earth, uncertainty: *usual}
  lete_sand:
    {n: 0.79, kc: 102000, kphi: 5301000, cohesion: 1300, friction_deg: 31.1, shear_modulus: 0.015,
     measured_at: earth, uncertainty: *usual}
  lunar:
    {n: 1.0, kc: 1400, kphi: 820000, cohesion: 170, friction_deg: 35, shear_modulus: 0.0178,
     measured_at: moon, uncertainty: *usual}
  mars_simulant:
    {n: 0.8, kc: 5790, kphi: 180000, cohesion: 300, friction_deg: 17.8, shear_modulus: 0.02,
     measured_at: earth, uncertainty: *usual}
  # Its uncertainty is that of the published ranges.
  utopia:
    {n: 1.0, kc: 0, kphi: 3.63e6, cohesion: 3750, friction_deg: 27.5, shear_modulus: 0.02,
     measured_at: mars,
     uncertainty: {relative: {friction_deg: 0.12, kphi: 0.36, cohesion: 0.35, shear_modulus: 0.25}}}
  toyoura:
    {n: 1.0, kc: 0, kphi: 2.2e5, cohesion: 0, friction_deg: 38, shear_modulus: 0.0114,
     measured_at: earth, uncertainty: *usual}
  gale_sand:
    {n: 1.0, kc: 0, kphi: 3.86e5, cohesion: 0, friction_deg: 30, shear_modulus: 0.0314,
     measured_at: mars, repose_deg: 34, uncertainty: *usual}
  cmu_sand:
    {n: 1.46, kc: 0, kphi: 7.59e6, cohesion: 1000, friction_deg: 28.1, shear_modulus: 0.0189,
     measured_at: earth, uncertainty: *usual}
  tohoku_sand:
    {n: 1.38, kc: 0, kphi: 2.0e7, cohesion: 0, friction_deg: 37.8, shear_modulus: 0.00774,
     backfill: 0.897, measured_at: earth, uncertainty: *usual}
  grc1:
    {n: 1.27, kc: 0, kphi: 1.12e6, cohesion: 0, friction_deg: 29, shear_modulus: 0.00554,
     measured_at: earth, repose_deg: 40, uncertainty: *usual}
  dumont_dunes:
    {n: 1.1, kc: 0, kphi: 1.72e6, cohesion: 0, friction_deg: 27.2, shear_modulus: 0.0139,
     measured_at: earth, repose_deg: 34, uncertainty: *usual}
  mars_yard:
    {n: 1.1, kc: 0, kphi: 1.52e6, cohesion: 200, friction_deg: 27.6, shear_modulus: 0.00333,
     measured_at: earth, repose_deg: 34, uncertainty: *usual}
  grc1_loose:
    {n: 1.27, kc: 0, kphi: 1.98e7, cohesion: 0, friction_deg: 32.6, shear_modulus: 0.0495,
     measured_at: earth, repose_deg: 34, density: 1630, uncertainty: *usual}
