# The parameters most often changed, at their defaults. docs/ros.md lists them all.
# Copy this file, and pass it as params_file:=FILE, or to `sim-nodes up` after --ros-args --params-file.
/**/rover:
  ros__parameters:
    soil: utopia
    gravity: mars
    seed: 0
    command_timeout: 0.5
    real_time_factor: 1.0
    stamped_cmd_vel: false
    publish_tf: true

/**/navigator:
  ros__parameters:
    pose_source: ground_truth
    speed: 0.055
    stamped_cmd_vel: false

/**/pendulum:
  ros__parameters:
    integrator: gauss
    trace: true
    on_rover: false
    lengths: [0.4, 0.4, 0.2]
    masses: [2.0, 2.0, 1.0]

/**/haptic_bridge:
  ros__parameters:
    master: auto
    mode: touch
    tool: point

/**/teleop:
  ros__parameters:
    delay: 0.0
    prediction: true
    stamped_cmd_vel: false
