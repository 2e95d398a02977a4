# 50 m over hills and between rocks. Run it with --bag, for benchmarks/lidar_odometry.py.
kind: rover
soil: dry_sand
terrain: {seed: 5, relief: 2, rock_density: 0.15}
rover:
  sensors:
    - {type: lidar, name: points, position: [0, 0, 1.6], rate: 0.4, beams: 900, rings: 32,
       elevation_deg: [-30, 10], range: [0.5, 40], noise: 0.01}
steps:
  - {do: goto, x: 45, y: 15, speed: 0.2, tolerance: 0.2}
log_every: 1
