# ICube-Robotics/forcedimension_ros2. Far below the device's own 4000 N/m, since the loop crosses ROS.
protocol: ros_array
pose_topic: /fd/ee_pose
force_topic: /fd/fd_controller/commands
button_topic: /fd/button_state
axes: [-x, -y, z]  # its x points at the user, and its y to their right
# For a sigma.7, list fd_roll, fd_pitch and fd_yaw in its controller, and set orientation and max_torque.
workspace_scale: 1.0
reach: 0.3
max_force: 8.0
stiffness: 1000
damping: 10.0
