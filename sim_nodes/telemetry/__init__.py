"""What a rover says, as ROS messages made without ROS. Its node and a bag carry the same bytes."""
