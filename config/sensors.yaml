# A world whose rover has one of each sensor, and a battery.
terrain: {seed: 3, relief: 0.5, rock_density: 0.1}
sun: {azimuth_deg: 120, elevation_deg: 25}
rover:
  battery: {capacity_wh: 500, charge: 0.8, idle_power: 30, panel_area: 1.5}
  sensors:
    - {type: lidar, name: scan, position: [0.7, 0, -0.1], azimuth_deg: [-100, 100], range: [0.1, 12]}
    - {type: lidar, name: points, position: [0, 0, 1.6], rate: 5, beams: 512, rings: 16,
       elevation_deg: [-25, 5], range: [0.5, 40], noise: 0.01}
    - {type: camera, name: navcam/image_raw, link: mast_tilt_link, position: [0.1, 0, 0],
       rpy_deg: [0, 15, 0], rate: 2}
    - {type: depth_camera, name: depth/image_raw, position: [0.65, 0, 0.4], rpy_deg: [0, 30, 0],
       rate: 2, size: [160, 120], range: [0.1, 8]}
    - {type: imu, name: imu/data, gyro_noise: 1.0e-4, accel_noise: 1.0e-3, gyro_walk: 1.0e-5}
