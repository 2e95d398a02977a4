# Fitted: friction_deg, shear_modulus, kphi, cohesion. The other values are the starting soil's.
n: 1.1
kc: 990.0
kphi: 1458000.0
cohesion: 1036.0
friction_deg: 27.42
shear_modulus: 0.02405
measured_at: 9.81
uncertainty:
  relative: {friction_deg: 0.016777, shear_modulus: 0.13587, kphi: 0.016827, 
      cohesion: 0.032973}
  correlation:
  - [1.0, 0.609407, 0.328187, -0.628982]
  - [0.609407, 1.0, 0.385472, -0.198487]
  - [0.328187, 0.385472, 1.0, 0.389704]
  - [-0.628982, -0.198487, 0.389704, 1.0]
