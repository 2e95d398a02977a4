"""The browser console: an ordinary client of the ROS interface."""
