"""The ROS 2 nodes: thin shells around the core, and the only importers of rclpy."""
