"""Print config/agent3d.yaml from the settings schema. A test checks that the file is up to date."""

import json

from agent3d_ros.settings import CHANGEABLE, LIVE_DEFAULTS, NODE_SETTINGS, fields_of
from agent3d_ros.settings.robots import TYPICAL_FAULTS

print("# Every parameter of the nodes, at its default. Copy this file, and pass the copy as params_file.")
print("# Written by scripts/write_parameter_file.py. An API key is no parameter: set OPENAI_API_KEY.")
print("/**:\n  ros__parameters:")
first_group = fields_of(group for groups in NODE_SETTINGS.values() for group in groups)
for group in dict.fromkeys(first_group.values()):
    names = [name for name, own in first_group.items() if own is group]
    users = ", ".join(node for node, groups in NODE_SETTINGS.items() if names[0] in fields_of(groups))
    print(f"\n    # ---- {group.__name__.removesuffix('Settings')} ({users})")
    for name in names:
        field = group.model_fields[name]
        # A value here counts as given, and would switch off the choice by `faults` or by the size of the place.
        is_chosen = field.default is None or name in TYPICAL_FAULTS
        value = "" if field.default is None else f" {json.dumps(LIVE_DEFAULTS.get(name, field.default))}"
        live = " It may change while the node runs." if name in CHANGEABLE else ""
        print(f"    # {field.description}{live}")
        print(f"    #{name}:{value}" if is_chosen else f"    {name}:{value}")
