# A device whose ROS 2 driver follows CRTK. The axes are a Touch's, and the ratings CHAI3D's for it.
protocol: ros_wrench
pose_topic: measured_cp
force_topic: body/servo_cf
button_topic: button1
axes: [-z, -x, y]  # its x points to the right, its y up, and its z at the user
workspace_scale: 1.0
reach: 0.3
max_force: 3.3
stiffness: 400
damping: 4.0
