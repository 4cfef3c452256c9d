"""Print config/agent3d.yaml from the settings schema. A test checks that the file is up to date."""

import json

from agent3d_ros.settings import LIVE_DEFAULTS, NODE_SETTINGS

print("# Every parameter of the nodes, at its default. Copy this file, and pass the copy as params_file.")
print("# Written by scripts/write_parameter_file.py. An API key is no parameter: set OPENAI_API_KEY.")
print("/**:\n  ros__parameters:")
for group in dict.fromkeys(group for groups in NODE_SETTINGS.values() for group in groups):
    users = ", ".join(node for node, groups in NODE_SETTINGS.items() if group in groups)
    print(f"\n    # ---- {group.__name__.removesuffix('Settings')} ({users})")
    for name, field in group.model_fields.items():
        print(f"    # {field.description}\n    {name}: {json.dumps(LIVE_DEFAULTS.get(name, field.default))}")
