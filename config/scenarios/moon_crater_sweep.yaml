# The chance of making it, on a soil that is not well known, and starting on any of five days.
scenario: moon_crater.yaml
samples: 20
random:
  soil.friction_deg: {normal: [35, 2.5]}
  soil.kphi: {log_normal: [820000, 0.4]}
  site.after_hours: [0, 120]
