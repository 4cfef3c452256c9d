#!/usr/bin/env bash
# Install Gazebo and its Python bindings from conda-forge into .gazebo (3 GB), unless there is one on PATH.
# With the argument "download", leave out the system's packages, so that this can run beside another set-up.
source "$(dirname "$0")/common.sh"
packages=(gz-sim=10.1 gz-transport-python gz-msgs-python python=3.11)

if ! command -v gz >/dev/null && [[ $(cat .gazebo/ready 2>/dev/null) != "${packages[*]}" ]]; then
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "Gazebo comes from conda-forge: install micromamba, mamba or conda. Or put your own gz on PATH." >&2
        exit 1
    fi
    echo "Installing Gazebo into .gazebo"
    rm -rf .gazebo
    "$conda" create --yes --quiet --prefix "$PWD/.gazebo" --override-channels --channel conda-forge "${packages[@]}"
    touch .gazebo/COLCON_IGNORE
    echo "${packages[*]}" >.gazebo/ready
fi
[[ ${1:-} == download ]] || system_packages libegl-mesa0 libgl1-mesa-dri # rendering with no display or GPU
