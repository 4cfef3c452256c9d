# A TurtleBot 4 or 4 Lite, whose OAK-D runs on config/turtlebot4/oakd.yaml. Untried on the robot: see docs/turtlebot4.md.
/**:
  ros__parameters:
    # Compressed, since the mapper and the planner each get them over Wi-Fi.
    color_topic: oakd/rgb/image_raw/compressed
    depth_topic: oakd/stereo/image_raw/compressedDepth
    info_topic: oakd/rgb/camera_info
    wait_s: 1.0
    max_depth_m: 4.0  # the stereo pair is 7.5 cm wide, and runs at 400 lines
    robot_shape: "0.18,0.36,0.03"  # it is 342 mm long and 351 mm high. 0.03 is the lowest step that can be set.
    scan_topic: scan
    driver: nav2
    max_speed_m_s: 0.26  # as Nav2 has it, for driver:=cmd_vel
