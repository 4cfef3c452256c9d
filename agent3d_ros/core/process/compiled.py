"""The decorator for loops over pixels and voxels."""

import numba

# Compiled on first use and kept on disk. It releases Python's lock, so that labelling runs beside it.
# The cache is renewed only when a kernel's own file changes: a kernel calls no kernel of another file.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")
