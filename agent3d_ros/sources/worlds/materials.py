"""The texture that a visual's <material> names: by its albedo map, or by an Ogre script as Gazebo Classic has them."""

import re
from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import Element

from agent3d_ros.core.files.reading import read_bytes


def texture_file(visual: Element, find: Callable[[str], Path | None]) -> Path | None:
    if albedo := visual.findtext("material/pbr/*/albedo_map", "").strip():
        return find(albedo)
    uris = [(uri.text or "").strip() for uri in visual.findall("material/script/uri")]
    places = [place for uri in uris if "gazebo.material" not in uri and (place := find(uri))]
    scripts = []
    for place in places:
        scripts += sorted(place.glob("*.material")) if place.is_dir() else [place]
    name = re.escape(visual.findtext("material/script/name", "").strip())
    for script in scripts:
        text = read_bytes(script).decode(errors="replace")
        if found := re.search(rf"^\s*material\s+{name}\s(?:(?!^\s*material\s).)*?\btexture\s+(\S+)", text, re.M | re.S):
            folders = (*places, script.parent, script.parent.parent / "textures")
            return next((folder / found[1] for folder in folders if (folder / found[1]).is_file()), None)
    return None
