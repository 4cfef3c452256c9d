# Shared by the set-up scripts, which source it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Install those of the named Debian packages that are missing.
system_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. If a step fails, install your system's equivalents of: $*" >&2
        return
    fi
    local missing=() as_root=(env DEBIAN_FRONTEND=noninteractive) name
    for name; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    echo "Installing system packages: ${missing[*]}"
    as_root=(flock "${BASH_SOURCE[0]}" "${as_root[@]}") # parts of the set-up run side by side, and apt does not wait
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# make_environment PYTHON FOLDER [venv options]
make_environment() {
    [[ -x $2/bin/pip ]] && return
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Python 3.10 or later is needed: set PYTHON to one.")'
    "$1" -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
    "$1" -m venv "${@:2}"
}

# site_packages FOLDER
site_packages() {
    "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# install_package FOLDER REQUIREMENT [pip options]: this checkout, on the user's torch if there is one.
install_package() {
    local pip=("$1/bin/python" -m pip install --quiet) torch=torch==2.13.0 kept
    system_packages libusb-1.0-0 libegl1 libgl1 libgomp1 # Open3D links against these, even with no display
    system_packages tesseract-ocr
    echo "Installing Python packages into $1"
    # Ubuntu 22.04's pip builds with the system's setuptools, installs "UNKNOWN-0.0.0" and reports success.
    # The setuptools that torch brings fails beside its packaging.
    "${pip[@]}" "pip>=23.1" "packaging>=24.2"

    kept=$("$1/bin/python" scripts/keep_torch.py "${PYTHON:-python3}")
    if [[ -z $kept && $(uname -s) == Linux ]] && ! nvidia-smi >/dev/null 2>&1; then
        "${pip[@]}" --no-deps "$torch+cpu" 2>/dev/null ||
            "${pip[@]}" --no-deps "$torch+cpu" --index-url https://download.pytorch.org/whl/cpu ||
            echo "No CPU build of torch could be fetched; taking the larger default one." >&2
    fi
    echo "${kept:-$torch}" >"$1/constraints.txt"
    "${pip[@]}" --constraint "$1/constraints.txt" --editable "${@:2}"
}

# conda_environment FOLDER PACKAGE...: from conda-forge.
conda_environment() {
    local conda
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "$1 comes from conda-forge: install micromamba, mamba or conda." >&2
        exit 1
    fi
    "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# mend_wheel_includes PYTHON PREFIX: the ROS wheels' CMake files name the include folders of the machine that built them.
mend_wheel_includes() {
    find "$2/share" -name '*.cmake' -exec sed -i -E \
        -e "s#/opt/python/cp[^;\"]*/numpy/_?core/include#$("$1" -c 'import numpy; print(numpy.get_include())')#g" \
        -e "s#/opt/python/cp[^;\"]*/include/python3[.0-9]*#$("$1" -c 'import sysconfig; print(sysconfig.get_path("include"))')#g" {} +
}
