"""Where the camera was. Frames enter, with or without poses; poses that agree with the pictures leave.

`validation/` checks given poses, `odometry/` finds missing ones, and `loop_closure/` follows SLAM's corrections.
`registration/` compares points with depth pictures and with other clouds, for these stages and for the mapper.
Start at trusted_poses.py for a recording, and at live_poses.py for a live camera.
"""
