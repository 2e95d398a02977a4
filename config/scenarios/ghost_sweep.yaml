# The ghost's error when it believes in a soil that is 20% weaker, or stronger, in four values.
scenario: rock_field.yaml
grid:
  terrain.seed: [0, 1, 2, 3, 4]
  ghost_soil:
    - {preset: utopia, kphi: 2.904e6, cohesion: 3000, friction_deg: 22, shear_modulus: 0.018}
    - {preset: utopia, kphi: 4.356e6, cohesion: 4500, friction_deg: 33, shear_modulus: 0.012}
