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
    "$1" -c 'import ensurepip' 2>/dev/null || system_packages python3-venv
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Python 3.10 or later is needed: set PYTHON to one.")'
    "$1" -m venv "${@:2}"
}

# install_package FOLDER REQUIREMENT [pip options]: this checkout, with CPU torch where there is no GPU.
install_package() {
    local pip=("$1/bin/python" -m pip install --quiet) torch=torch==2.13.0
    system_packages libusb-1.0-0 libegl1 libgl1 libgomp1 # Open3D links against these, even with no display
    echo "Installing Python packages into $1"
    if [[ $(uname -sm) == "Linux x86_64" ]] && ! nvidia-smi >/dev/null 2>&1; then
        "${pip[@]}" --no-deps "$torch+cpu" 2>/dev/null ||
            "${pip[@]}" --no-deps "$torch+cpu" --index-url https://download.pytorch.org/whl/cpu ||
            echo "No CPU build of torch could be fetched; taking the larger default one." >&2
    fi
    "${pip[@]}" "$torch" --editable "${@:2}"
}
