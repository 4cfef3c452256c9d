# What turtlebot4.launch.py changes in the robot's own nav2.yaml. It also sets a behaviour tree with no recoveries.
# The camera looks ahead, so the base never reverses.
controller_server:
  ros__parameters:
    FollowPath:  # for Jazzy's MPPI. Humble's DWB has these limits already.
      vx_min: 0.0
      vx_max: 0.26
      wz_max: 1.0
velocity_smoother:
  ros__parameters:
    min_velocity: [0.0, 0.0, -1.0]
collision_monitor:
  ros__parameters:
    FootprintApproach:
      footprint_topic: local_costmap/published_footprint  # relative, so that it is found in a namespace
