"""A scene as a Gazebo world."""

import tempfile
from pathlib import Path

import jinja2
import trimesh

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import OwnFiles
from agent3d_ros.mapping.geometry.occupancy import scan_floor
from agent3d_ros.sources.scans.mesh import Mesh
from agent3d_ros.storage.exports.textured import textured_parts

WORLD = "agent3d.sdf"
MESHES = "agent3d_meshes"
_SDF = jinja2.Template(
    """<?xml version="1.0"?>
<sdf version="1.9">
  <world name="agent3d">
    <scene>
      <ambient>{{ "0.75 0.75 0.75" if needs_light else "0 0 0" }}</ambient>
      <shadows>false</shadows>
    </scene>
    {% for direction in ["-0.3 -0.7 -0.65", "0.8 0.25 0.4"] if needs_light %}
    <light name="light_{{ loop.index }}" type="directional">
      <direction>{{ direction }}</direction>
      <diffuse>1 1 1 1</diffuse>
      <specular>0 0 0 1</specular>
      <cast_shadows>false</cast_shadows>
    </light>
    {% endfor %}
    <model name="scene">
      <static>true</static>
      <link name="scene">
        <collision name="floor">
          <pose>0 0 {{ floor_z }} 0 0 0</pose>
          <geometry><plane><normal>0 0 1</normal><size>400 400</size></plane></geometry>
        </collision>
        {% if has_obstacles %}
        <collision name="obstacles">
          <geometry><mesh><uri>{{ meshes }}/obstacles.stl</uri></mesh></geometry>
        </collision>
        {% endif %}
        {% for name in parts %}
        <visual name="{{ name }}">
          <geometry><mesh><uri>{{ meshes }}/{{ name }}.obj</uri></mesh></geometry>
          <material>
            <diffuse>1 1 1 1</diffuse>
            <specular>0 0 0 1</specular>
            {# A scan's colours hold its light already, and a model's rooms would be dim under their ceiling. #}
            <emissive>{{ "0.15 0.15 0.15" if needs_light else "1 1 1" }} 1</emissive>
            <double_sided>true</double_sided>
            <pbr>
              <metal>
                <albedo_map>{{ meshes }}/{{ name }}.png</albedo_map>
                <emissive_map>{{ meshes }}/{{ name }}.png</emissive_map>
                <metalness>0</metalness>
                <roughness>1</roughness>
              </metal>
            </pbr>
          </material>
        </visual>
        {% endfor %}
      </link>
    </model>
  </world>
</sdf>
""",
    trim_blocks=True,
    lstrip_blocks=True,
)


def export_world(mesh: Mesh, floor_z: float, step_m: float, folder: Path) -> Path:
    """The floor that wheels meet is a plane, since a scan's has bumps and holes. All that stands on it is solid."""
    if folder.exists() and not (folder.is_dir() and ((folder / WORLD).exists() or not any(folder.iterdir()))):
        raise InputError(f"{folder} exists and holds no exported world. Name a new or empty folder.")
    heights_m = mesh.vertices[:, 2] - scan_floor(mesh, floor_z).heights_at(mesh.vertices)
    standing = mesh.triangles[heights_m[mesh.triangles].max(axis=1) > step_m]
    with tempfile.TemporaryDirectory() as place:
        meshes = Path(place)
        parts = [_write_obj(part, meshes, f"part_{i}") for i, part in enumerate(textured_parts(mesh))]
        if len(standing):
            trimesh.Trimesh(mesh.vertices, standing, process=False).export(meshes / "obstacles.stl")
        text = _SDF.render(
            parts=parts, meshes=MESHES, floor_z=floor_z, has_obstacles=len(standing), needs_light=mesh.needs_light
        )
        contents = {f"{MESHES}/{file.name}": file.read_bytes() for file in meshes.iterdir()}
    OwnFiles(folder).write(contents | {WORLD: text.encode()}, outdated=(f"{MESHES}/",))
    return folder / WORLD


def _write_obj(part: trimesh.Trimesh, folder: Path, name: str) -> str:
    part.visual.material.name = name
    part.export(folder / f"{name}.obj", mtl_name=f"{name}.mtl", include_normals=True, digits=5)
    return name
