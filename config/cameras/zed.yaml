# zed_wrapper with its current topic names. Older releases have rgb/image_rect_color and rgb/camera_info.
/**:
  ros__parameters:
    color_topic: zed/zed_node/rgb/color/rect/image
    depth_topic: zed/zed_node/depth/depth_registered
    info_topic: zed/zed_node/rgb/color/rect/camera_info
