{n: 1.1, kc: 990, kphi: 1528430, cohesion: 1040, friction_deg: 28, shear_modulus: 0.025}
