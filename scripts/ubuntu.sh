#!/usr/bin/env bash
# Imitate the Python of Ubuntu 22.04, and so of Humble, in .ubuntu/usr, for the tests of the set-up.
# With the argument "ros", add a torch of the user's own, and ROS 2 wheels laid out as an install to source.
source "$(dirname "$0")/common.sh"
home=$PWD/.ubuntu python=$PWD/.ubuntu/usr/bin/python3
pip=("$python" -m pip --quiet)
pip_version=22.0.2 setuptools_version=59.6.0
# As Ubuntu has them once ROS is installed.
libraries=(numpy==1.21.5 packaging==21.3 pytest==6.2.5 pluggy==0.13.0 pyparsing==2.4.7 lark==1.1.1 empy==3.3.4)
unset PYTHONPATH

make_python() {
    conda_environment "$home/usr" python=3.10 pip "$@"
    "${pip[@]}" install "pip==$pip_version" "setuptools==$setuptools_version" wheel==0.37.1 "${libraries[@]}"

    # A new virtual environment gets its pip and setuptools from here.
    local ensurepip=$home/usr/lib/python3.10/ensurepip
    rm "$ensurepip"/_bundled/*.whl
    "${pip[@]}" download --dest "$ensurepip/_bundled" "pip==$pip_version" "setuptools==$setuptools_version"
    sed -i -e "s/^_PIP_VERSION = .*/_PIP_VERSION = '$pip_version'/" \
        -e "s/^_SETUPTOOLS_VERSION = .*/_SETUPTOOLS_VERSION = '$setuptools_version'/" "$ensurepip/__init__.py"
}

# Humble has no wheels. Jazzy's stand in for it, with no colcon, on PYTHONPATH as an install from apt is.
make_ros() {
    local ros=$home/ros
    grep ^ros- scripts/wheels/requirements.txt >"$home/requirements.txt"
    "${pip[@]}" install --no-warn-script-location --prefix "$ros" --requirement "$home/requirements.txt" catkin_pkg
    mend_wheel_includes "$python" "$ros"
    cat >"$ros/setup.bash" <<END
export ROS_DISTRO=jazzy AMENT_PREFIX_PATH="$ros" CMAKE_PREFIX_PATH="$ros"
export LD_LIBRARY_PATH="$(printf %s: "$ros"/lib/python3.10/site-packages/*.libs)$ros/lib:$ros/lib64"
export PYTHONPATH="$ros/lib/python3.10/site-packages" PATH="$home/usr/bin:\$PATH"
END
    system_packages build-essential cmake
    for package in scripts/wheels/*/; do
        (
            source "$ros/setup.bash"
            unset MAKEFLAGS
            build=$home/build/$(basename "$package")
            cmake -S "$package" -B "$build" -Wno-dev -DCMAKE_INSTALL_PREFIX="$ros" -DPython3_EXECUTABLE="$python" -DBUILD_TESTING=OFF
            cmake --build "$build" --target install
        ) >>"$home/build.log"
    done
}

wanted="$(cksum <scripts/ubuntu.sh) ${1:-}"
[[ $(cat "$home/ready" 2>/dev/null) != "$wanted"* ]] || exit 0
echo "Imitating Ubuntu 22.04 in .ubuntu"
rm -rf "$home" && mkdir "$home" && touch "$home/COLCON_IGNORE"
if [[ ${1:-} == ros ]]; then
    make_python pytorch-cpu=2.6 numpy=1.21.5
    make_ros
else
    make_python
fi
echo "$wanted" >"$home/ready"
