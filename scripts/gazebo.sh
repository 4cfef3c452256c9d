#!/usr/bin/env bash
# Install Gazebo and its Python bindings from conda-forge into .gazebo (3 GB), unless PATH has both.
# With the argument "download", leave out the system's packages, so that this can run beside another set-up.
source "$(dirname "$0")/common.sh"
packages=(gz-sim=10.1 gz-transport-python gz-msgs-python python=3.11)

# ROS's packages put a gz on PATH that has no Python bindings, and the bridge's has no simulator either.
has_whole_gazebo() {
    gz sim --versions >/dev/null 2>&1 || return 1
    local prefix python=/usr/bin/python3 module
    prefix=$(dirname "$(dirname "$(realpath "$(command -v gz)")")")
    [[ ! -d $prefix/conda-meta ]] || python=$prefix/bin/python3
    for module in transport transport14 transport13; do
        ! "$python" -c "import gz.$module" 2>/dev/null || return 0
    done
    return 1
}

if [[ $(cat .gazebo/ready 2>/dev/null) != "${packages[*]}" ]] && ! has_whole_gazebo; then
    echo "Installing Gazebo into .gazebo"
    rm -rf .gazebo
    conda_environment "$PWD/.gazebo" "${packages[@]}"
    touch .gazebo/COLCON_IGNORE
    echo "${packages[*]}" >.gazebo/ready
fi
[[ ${1:-} == download ]] || system_packages libegl-mesa0 libgl1-mesa-dri # rendering with no display or GPU
