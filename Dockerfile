# Not yet built anywhere. For Humble: docker build --build-arg ROS_DISTRO=humble .
#   docker build -t agent3d .
#   docker run -v "$PWD/out:/out" -v agent3d-cache:/root/.cache agent3d agent3d map demo -o /out/demo
# Each node takes 32 MiB of shared memory, and Docker's default has room for one:
#   docker run --shm-size 1g -v agent3d-cache:/root/.cache agent3d ros2 launch agent3d_ros simulation.launch.py rviz:=false
# Beside a camera on the host, it needs --net=host, --ipc=host and the driver's user: see docs/install.md.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /opt/agent3d_ros

COPY package.xml .
RUN apt-get update && rosdep update --rosdistro "$ROS_DISTRO" \
    && DEBIAN_FRONTEND=noninteractive rosdep install --from-paths . --ignore-src -y \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends bubblewrap openscad tesseract-ocr \
    && rm -rf /var/lib/apt/lists/*

# A build sees no GPU, so this takes the CPU build of torch.
COPY . .
RUN source "/opt/ros/$ROS_DISTRO/setup.bash" && PIP_NO_CACHE_DIR=1 make ros && rm -rf /var/lib/apt/lists/*

ENTRYPOINT ["/bin/bash", "-c", "source /opt/ros/$ROS_DISTRO/setup.bash && source /opt/agent3d_ros/.ros/activate && exec \"$@\"", "--"]
CMD ["bash"]
