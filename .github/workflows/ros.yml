# Checked with actionlint, and not yet run on GitHub.
name: ROS 2

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    runs-on: ubuntu-24.04
    container:
      image: ros:${{ matrix.distro }}-ros-base
      # Fast DDS needs the shared memory. The tests make namespaces, for their network and for OpenSCAD's sandbox.
      options: --shm-size 2g --privileged
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      HF_HOME: /opt/models
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: /opt/models
          key: models-${{ hashFiles('agent3d_ros/settings/mapping.py') }}
          restore-keys: models-
      - name: Install what package.xml names
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths . --ignore-src -y
      - name: Lint
        if: matrix.distro == 'jazzy'
        run: make lint
      - name: Test without ROS
        run: make test-core
      - name: Build and test on this release's own ROS
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make test-ros test-cluster
