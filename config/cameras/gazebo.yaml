# A Gazebo rgbd_camera sensor whose topic is 'camera', through ros_gz_bridge.
/**:
  ros__parameters:
    color_topic: camera/image
    depth_topic: camera/depth_image
    info_topic: camera/camera_info
    use_sim_time: true
