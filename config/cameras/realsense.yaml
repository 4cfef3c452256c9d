# realsense2_camera, started with align_depth.enable:=true.
/**:
  ros__parameters:
    color_topic: camera/camera/color/image_raw
    depth_topic: camera/camera/aligned_depth_to_color/image_raw
    info_topic: camera/camera/color/camera_info
