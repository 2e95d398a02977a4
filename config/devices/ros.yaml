# A device whose ROS 2 driver follows CRTK. The ratings are CHAI3D's for the Touch.
protocol: ros_wrench
pose_topic: measured_cp
force_topic: body/servo_cf
axes: [x, y, z]
workspace_scale: 1.0
reach: 0.3
max_force: 3.3
stiffness: 400
damping: 4.0
