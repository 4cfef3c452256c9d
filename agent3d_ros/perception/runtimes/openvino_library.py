"""OpenVINO, without its telemetry. Import it from here alone.

It reports each import to a web service, unless its telemetry package is missing, in which case it uses a stub.
"""

import sys

_is_hidden = "openvino_telemetry" not in sys.modules
if _is_hidden:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
try:
    import openvino as ov
    from openvino import opset13 as ops
    from openvino import passes
finally:
    if _is_hidden:
        del sys.modules["openvino_telemetry"]

__all__ = ["ops", "ov", "passes"]
