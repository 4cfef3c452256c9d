# For the robot, in place of turtlebot4_bringup's oakd_pro.yaml or oakd_lite.yaml. Those give only a small, square
# preview, and no depth. This adds colour at 640 x 360, and depth that is aligned to it. Untried on the robot.
/oakd:
  ros__parameters:
    use_sim_time: false
    camera:
      i_pipeline_type: RGBD
      i_nn_type: none
      i_enable_imu: false
      i_usb_speed: SUPER_PLUS
      # The Pro's dots give depth on plain floors. The Lite has no projector.
      i_enable_ir: true
      i_laser_dot_brightness: 100
      i_floodlight_brightness: 0
    rgb:
      i_publish_topic: true
      i_resolution: 1080P
      # The whole picture at a third of its size. The width and height must match that.
      i_isp_num: 1
      i_isp_den: 3
      i_width: 640
      i_height: 360
      i_fps: 10.0  # so colour is never more than max_skew_s from depth
      i_max_q_size: 2
      i_enable_preview: true
      i_preview_size: 250
    # At 400 lines, depth begins nearer to the camera than at 720.
    left:
      i_resolution: 400P
      i_fps: 10.0
    right:
      i_resolution: 400P
      i_fps: 10.0
    stereo:
      i_align_depth: true
      i_subpixel: true
      i_max_q_size: 2
