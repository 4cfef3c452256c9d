# Every parameter of the nodes, at its default. Copy this file, and pass the copy as params_file.
# Written by scripts/write_parameter_file.py. An API key is no parameter: set OPENAI_API_KEY.
/**:
  ros__parameters:

    # ---- Lifecycle (mapper, planner, reasoner, simulator)
    # Become active at once. false: wait for a lifecycle manager.
    autostart: true

    # ---- Mapper (mapper)
    # A map folder: loaded at the start if it holds a map, and kept up to date.
    map_path: ""
    # The robot's frame has changed: first find where it is in that map.
    align: false
    # The tf frame of a stored map, once the robot is found in it.
    stored_frame: "stored_map"
    # Move a stored map into the robot's frame, in place of that transform.
    move_map: false
    # Seconds between saves of what has changed, to map_path. It may change while the node runs.
    save_period_s: 10.0
    # The most frames fused in a second. It may change while the node runs.
    max_rate_hz: 40.0
    # Seconds between published maps. It may change while the node runs.
    publish_period_s: 1.0
    # Further cameras, with commas between. Each name replaces the start that the main camera's topics share: rear gives rear/color/image_raw.
    more_cameras: ""

    # ---- Fusion (mapper, planner, reasoner, simulator)
    # Depth beyond this is too noisy to use.
    max_depth_m: 6.0
    # radius,height,step in metres, where step is the highest edge that the wheels get over. Empty: 0.18,1.2,0.08.
    robot_shape: ""
    # A camera cannot see the floor at its feet. This far around the start, unseen floor counts as free where something was seen beyond it. A base drives there only with start_is_clear.
    trusted_floor_m: 1.5
    # A patch with no depth in seen floor counts as floor up to this width; 2.5 times it in a scan. A base drives over 0.4 times it at most.
    floor_hole_m: 0.5
    # auto: move the map's past when SLAM closes a loop. off: never move it.
    corrections: "auto"
    # Keyframes beyond this go to a temporary file.
    keyframe_memory_mb: 100

    # ---- Pose (mapper, planner, reasoner, simulator)
    # The colour image topic, raw or compressed.
    color_topic: "camera/color/image_raw"
    # The depth image topic, raw or compressedDepth; or a lidar's PointCloud2.
    depth_topic: "camera/depth/image_raw"
    # The colour camera's info topic.
    info_topic: "camera/color/camera_info"
    # The depth camera's info topic, for depth not aligned to colour.
    depth_info_topic: ""
    # The frame that the map is built in.
    fixed_frame: "map"
    # The frame whose jumps in the fixed frame are SLAM's corrections.
    odom_frame: "odom"
    # The frame of the robot's base.
    base_frame: "base_link"
    # Whether the image's frame has z forward (optical), x forward (body) or z back (opengl).
    camera_axes: "auto"
    # Metres in one unit of depth; 0 is the format's usual unit.
    depth_unit_m: 0.0
    # A lidar's points this near to it are of the robot, and are left out.
    min_range_m: 0.5
    # How far apart a colour and a depth stamp may be.
    max_skew_s: 0.05
    # How long an image waits for its partner and its transform.
    wait_s: 0.5
    # auto checks the poses, and estimates those of a recording that has none. given does not check them. estimate finds them from the pictures. refine improves a recording's own.
    poses: "auto"
    # What a pose maps. transposed: only its rotation is world to camera.
    pose_direction: "auto"
    # As the poses were written.
    quaternion_order: "auto"
    # Metres in one unit of the poses' positions; 0 is metres.
    pose_unit_m: 0.0
    # x,y,z,qx,qy,qz,qw of the optical camera in the frame that the poses are of.
    camera_mount: ""
    # Left-handed poses, by the camera's axis that is reversed. Unity and Unreal are left-y.
    pose_handedness: "auto"
    # A picture takes the pose this long after its stamp.
    time_offset_s: 0.0
    # The true focal length over the stated one.
    focal_scale: 1.0
    # A further factor, on fy alone.
    fy_scale: 1.0
    # The true cx less the stated one, in picture widths.
    cx_shift: 0.0
    # The true cy less the stated one, in picture heights.
    cy_shift: 0.0
    # none: the pictures are straight already, whatever D their camera info has.
    distortion: "auto"
    # How the colour pictures are mirrored. That is undone.
    mirror_color: "auto"
    # How the depth pictures are mirrored. That is undone.
    mirror_depth: "auto"
    # Whether depth is measured along the camera's z axis, or along each pixel's ray.
    depth_along: "auto"
    # A depth that stands for no measurement, such as a simulator's near or far plane.
    no_depth_m: 0.0
    # Where the robot sees itself: left,top,right,bottom as shares of the picture, and the metres up to which depth is left out there. Give five numbers for each part, or none.
    own_body: ""
    # yes: depth is aligned to colour already, whatever its camera info says.
    depth_aligned: "auto"
    # An IMU that says where up is, for estimated poses.
    imu_topic: ""

    # ---- Labelling (mapper, planner, reasoner)
    # Your own embedder, as MODULE:FACTORY. A map that was made with one imports it only if it is named here again.
    embedder: ""
    # Who names the regions. auto: vlm if a model is named, else embedding. mixed asks the VLM only where the local models are in doubt.
    labeller: "auto"
    # indoor, scannet20, or a file of labels.
    labels: "indoor"
    # A folder with photos of your own things, as LABEL/*.jpg. Their objects get those labels.
    things: ""
    # Trades time for accuracy. accurate also takes larger models, unless others are named.
    preset: "default"
    # A SAM 2.1 model: hub name or folder.
    sam_model: "facebook/sam2.1-hiera-tiny"
    # A DETR with a ResNet-50, an RF-DETR or an OWLv2: hub name or folder. none uses no such model.
    detector_model: "facebook/detr-resnet-50"
    # Your own detector, as MODULE:FACTORY, in place of detector_model.
    detector: ""
    # A SigLIP 2 model: hub name or folder.
    embedding_model: "google/siglip2-base-patch16-224"
    # A DINOv2 model, which tells things of one kind apart: hub name or folder. none goes by colour.
    descriptor_model: "facebook/dinov2-small"
    # false: a stored map and its report hold no photos.
    store_photos: true
    # Blur the people that the detector finds, in the photos that are kept.
    blur_people: true

    # ---- Model (mapper, planner, reasoner)
    # paper: Agent3D-Zero as published, with none of our additions.
    mode: "grounded"
    # Where local models run: auto, cpu, cuda or cuda:N.
    device: "auto"
    # What runs the mapping models. auto: torch on a GPU, and OpenVINO on the CPU.
    runtime: "auto"
    # Where OpenVINO runs them, such as GPU for Intel graphics.
    openvino_device: "CPU"
    # The endpoint's model. With none, no picture leaves this machine.
    vlm_model: ""
    # An OpenAI-compatible base URL, such as http://localhost:11434/v1.
    vlm_url: ""
    # Seconds that one attempt at a request may take.
    vlm_timeout_s: 120.0
    # Further attempts after a rate limit, server error or time-out.
    vlm_retries: 3
    # How freely the endpoint's model picks its words; 0 takes the likeliest.
    vlm_temperature: 0.0
    # Pictures a request, past which they are tiled; 0 learns it from the server.
    vlm_max_images: 0
    # Stop before a run spends more tokens than this; 0 is no limit.
    vlm_budget_tokens: 500000
    # The most requests that are open at the endpoint at once.
    vlm_concurrency: 4
    # The most turns that an endpoint's model gets for one answer.
    agent_steps: 6
    # Keep replies on disk, so that a rerun is free.
    vlm_cache: true
    # The VLM run in process when no model is named.
    local_vlm: "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    # A folder of prompt files that replace the shipped ones of the same name.
    prompts: ""

    # ---- Explore (planner, simulator)
    # A camera, laser or transform that is silent this long ends a drive. It may change while the node runs.
    sensor_timeout_s: 5.0
    # How long the base waits for its way to clear, or for a pose that has jumped to return. It may change while the node runs.
    patience_s: 3.0
    # Send goals that move a base. Otherwise only view goals are published. It may change while the node runs.
    allow_motion: false
    # Your word that, whenever a run starts, nothing lies on the floor that is too near for the camera to see, and that this floor is whole. Without it the base needs a laser and a map. It may change while the node runs.
    start_is_clear: false
    # What moves the base. auto: Nav2's action if it is offered, else goal_pose.
    driver: "auto"
    # Where the cmd_vel driver sends. With a twist_mux, give one of its inputs.
    cmd_vel_topic: "cmd_vel"
    # The message on cmd_vel. auto: the one that is listened for.
    cmd_vel_type: "auto"
    # The fastest that the cmd_vel driver goes. It may change while the node runs.
    max_speed_m_s: 0.3
    # A LaserScan for the safety gate, if it is published. Empty: none.
    scan_topic: "scan"
    # Start exploring with no client.
    explore_on_start: false
    # Seconds to wait for arrival, and again for the view to be fused. It may change while the node runs.
    goal_timeout_s: 60.0
    # How near its goal the camera, or a base sent by goal_pose, has arrived. It may change while the node runs.
    goal_tolerance_m: 0.3
    # Likewise for its heading. It may change while the node runs.
    goal_tolerance_rad: 0.3

    # ---- Search (planner)
    # How to search. compass is the paper's, and needs a VLM; nearest is the baseline. It may change while the node runs.
    policy: "frontier"
    # A stored map of the same place, in the same frame, to search from. It may change while the node runs.
    known_map: ""
    # Give up after this many moves. It may change while the node runs.
    max_steps: 150
    # Give up after this many seconds. It may change while the node runs.
    max_search_s: 900.0
    # How often a named model may plan an instruction anew after a step has failed.
    max_replans: 2

    # ---- Robot (planner, reasoner, simulator)
    # The scene: demo, a scan, a recording or a Gazebo world.
    source: ""

    # ---- Planning (planner)
    # How many views to take. By default 24, and more in a larger place. It may change while the node runs.
    #views:
    # Who chooses the views. auto: vlm if a model is named, else coverage.
    planner: "auto"
    # Cells along each side of the VLM planner's grid; 0 draws none.
    grid: 8
    # Cameras asked of the VLM at a time.
    views_per_round: 4
    # The kind of room, such as 'office', told to the VLM planner. It may change while the node runs.
    room: ""

    # ---- Source (planner, simulator)
    # Stand a mesh or a made model in the scene: MODEL@x,y,yaw or MODEL@x,y,z,yaw, in metres and radians. Separate several with ';'.
    place: ""
    # The source's up axis.
    up: "auto"
    # A scan's unit of length.
    units: "auto"
    # Seeds the demo flat and the random planner.
    seed: 0

    # ---- SimulatedRobot (simulator)
    # Give the simulated robot every fault below, at a typical size.
    faults: false
    # Odometry errs by this share of the distance and the turn. Typical: 0.03.
    #odometry_drift: 0.0
    # The error of the localiser that corrects it, as AMCL does. Typical: 0.02.
    #localiser_noise_m: 0.0
    # Depth errs by this many metres times its square. Typical: 0.01.
    #depth_noise: 0.0
    # The share of a picture with no depth. Typical: 0.03.
    #depth_holes: 0.0
    # The base stops this far before its goal. Typical: 0.25.
    #stop_short_m: 0.0
    # As on most robots, it cannot tilt to see the base's own feet.
    fixed_camera: true
    # The height of a planar laser on the base. 0: it has none.
    laser_height_m: 0.0
    # How many people walk about. Typical: 1.
    #people: 0
    # Once, on the way: a person steps in, the pose jumps, the base is held, or that sense dies, freezes or measures nothing. Not among faults.
    hazard: "none"
    # How long the hazard lasts; 0 is for good.
    hazard_s: 0.0
    # What simulates the robot.
    simulator: "mesh"
    # x,y,yaw or x,y,z,yaw in the source's frame. Empty: the most open spot.
    start: ""
    # The camera's height above the floor.
    camera_height_m: 1.2
    # How far the camera looks down.
    camera_tilt_rad: 0.25
    # Frames a second.
    rate_hz: 5.0
    # How fast the base drives to a goal.
    speed_m_s: 1.0
    # Jump to each view goal, as a free camera would.
    follow_view_goals: true

    # ---- Lidar (simulator)
    # With so many rings, a lidar takes the depth camera's place. 0: there is none.
    lidar_rings: 0
    # The points of each ring.
    lidar_columns: 1024
    # From its lowest ring to its highest.
    lidar_fov_deg: 45.0
    # Its height above the floor.
    lidar_height_m: 0.8
    # The deviation of its ranges.
    lidar_noise_m: 0.015
