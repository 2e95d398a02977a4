"""The commands that are clients of the ROS graph."""
