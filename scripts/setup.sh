#!/usr/bin/env bash
# Make .venv. With the argument "test", add what the tests need.
source "$(dirname "$0")/common.sh"
unset PYTHONPATH # pip would count what a sourced ROS has as installed

make_environment "${PYTHON:-python3}" .venv
# agent3d model runs OpenSCAD inside bubblewrap. An OpenSCAD that is already there may be newer than the system's.
modelling=(bubblewrap)
command -v openscad >/dev/null || modelling+=(openscad)
system_packages "${modelling[@]}"
if [[ ${1:-} == test ]]; then
    install_package .venv ".[test]"
    system_packages iproute2
    command -v java >/dev/null || system_packages default-jre-headless # for pycocoevalcap
    if ! command -v chromium chromium-browser google-chrome >/dev/null; then
        # Ubuntu has Chromium only as a snap, so there Playwright brings its own.
        if grep -qs ^ID=debian /etc/os-release; then
            system_packages chromium
        else
            .venv/bin/playwright install --with-deps chromium
        fi
    fi
else
    install_package .venv .
fi
