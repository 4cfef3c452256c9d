"""From ROS messages to posed frames. Bags and live topics share all of it, and none of it imports ROS."""
