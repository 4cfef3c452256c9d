"""pyproject.toml describes the package; this file is for tools that look for a setup.py."""

import setuptools

# Ubuntu 22.04's pip builds with the system's setuptools, which would install an empty "UNKNOWN" and report success.
if int(setuptools.__version__.partition(".")[0]) < 61:
    raise SystemExit("This setuptools cannot read pyproject.toml. First run: python3 -m pip install --upgrade pip")

setuptools.setup()
