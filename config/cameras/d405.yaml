# realsense2_camera with a D405, started with align_depth.enable:=true.
# Some later releases name the colour as for other models: then add color_topic:=camera/camera/color/image_raw.
/**:
  ros__parameters:
    color_topic: camera/camera/color/image_rect_raw
    depth_topic: camera/camera/aligned_depth_to_color/image_raw
    info_topic: camera/camera/color/camera_info
    max_depth_m: 1.0  # it is made for close range
