"""The mapper node: camera topics and /tf in, the semantic map out."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from std_srvs.srv import Trigger

from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.core.errors import InputError, explain
from agent3d_ros.language.locating import doubt_of, locate
from agent3d_ros.msg import MapperStatus
from agent3d_ros.navigation.recognition.remote_models import run_model
from agent3d_ros.nodes.common.node import Agent3DNode, spin
from agent3d_ros.nodes.common.topics import LATCHED, listen_to_tf, publish, to_ros
from agent3d_ros.nodes.inputs.camera import CameraInput
from agent3d_ros.nodes.outputs.diagnostics import Diagnostics
from agent3d_ros.nodes.outputs.map_topics import MapOutput, object_fields
from agent3d_ros.nodes.outputs.place_topics import PlaceOutput
from agent3d_ros.nodes.outputs.pose_transforms import PoseOutput
from agent3d_ros.nodes.outputs.scene_topics import SceneOutput
from agent3d_ros.nodes.outputs.stored_frame import StoredFrame
from agent3d_ros.scene.edit import CLICK_ACTIONS, Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import NODE_SETTINGS, all_cameras
from agent3d_ros.sources.recording import Capture
from agent3d_ros.srv import EditMap, GetMap, GetMapUpdate, LoadMap, Locate, RunModel, SaveMap
from agent3d_ros.storage.exports import messages
from agent3d_ros.storage.format.writer import pack_map
from agent3d_ros.storage.replicas import RevisionServer
from agent3d_ros.tracking.live_poses import Listener

YOUNG_FRAMES = 300


class MapperNode(Agent3DNode):
    def __init__(self) -> None:
        super().__init__("mapper", *NODE_SETTINGS["mapper"])
        self._live = LiveMapper(self.settings)
        self._stored_frame = StoredFrame(self, self._live)
        self._output = MapOutput(self, self._live)
        self._scene_output = SceneOutput(self, lambda: self._output.newest)
        PlaceOutput(self, self._live, self._output)
        if len(self._live.mapper.geometry):
            self.get_logger().info(_carrying_on(self._live.snapshot(), self._folder("")))
        elif not self.settings.map_path:
            self.get_logger().info("map_path is not set, so the map is saved only by save_map.")
        self._revisions = RevisionServer()
        drops = self._live.drops
        transforms = listen_to_tf(self, lambda problem: drops.add("malformed transform", problem))
        main, *others = all_cameras(self.settings)
        listener = Listener(self._live.submit, self._live.forget_frames)
        if main.poses == "estimate":  # the other cameras hang on the transform that this gives
            listener = replace(listener, on_estimate=PoseOutput(self, transforms).publish)
            others = [camera.changed(poses="auto") for camera in others]
        self._cameras = [CameraInput(self, main, drops, listener, transforms)]
        for number, camera in enumerate(others, 1):
            listener = Listener(partial(self._submit, number), self._forget_if_young)
            self._cameras.append(CameraInput(self, camera, drops, listener, transforms))
        self._status = self.create_publisher(MapperStatus, "agent3d/status", LATCHED)
        self._serve("save_map", SaveMap, self._save)
        self._serve("load_map", LoadMap, self._load)
        self._serve("align_map", LoadMap, self._align)
        self._serve("edit_map", EditMap, self._edit)
        self._serve("close_round", Trigger, self._close_round)
        self._serve("undo", Trigger, self._undo)
        self._serve("remove_photos", Trigger, self._remove_photos)
        self._serve("get_map", GetMap, self._get)
        self._serve("get_map_update", GetMapUpdate, self._get_update)
        self._serve("run_model", RunModel, self._run_model)
        self._serve("reset", Trigger, self._reset)
        self._serve("locate", Locate, self._locate)
        self.every(0.2, self._publish_status)
        self.every(1.0, Diagnostics(self, self._live, self._cameras).publish)
        self.get_logger().info(
            f"Mapping {self.settings.color_topic} and {self.settings.depth_topic} in '{self.settings.fixed_frame}'."
        )

    def close(self) -> None:
        for camera in self._cameras:
            camera.poses.close()
        self._output.close()
        self._scene_output.close()
        self._live.stop()
        try:
            for folder in self._live.save_at_end():
                self.get_logger().info(f"Saved the map. Report: {folder / 'report.html'}")
        finally:
            self._live.close()

    def on_new_settings(self) -> None:
        self._live.settings = self.settings

    def _submit(self, camera: int, capture: Capture) -> None:
        self._live.submit(replace(capture, camera=camera))

    def _forget_if_young(self) -> None:
        """A further camera that starts late, and wrongly, must not cost the map that the others have made."""
        if self._live.mapper.frames_used < YOUNG_FRAMES:
            self._live.forget_frames()

    def _serve(self, name: str, kind: Any, work: Callable[[Any], messages.Fields]) -> None:
        async def respond(request: Any, response: Any) -> Any:
            try:
                return to_ros(kind.Response, {"success": True, **await self.in_thread(lambda: work(request))})
            except Exception as error:  # the caller must get an answer whatever happens
                return kind.Response(success=False, message=explain(error))

        self.create_service(kind, f"agent3d/{name}", respond, callback_group=ReentrantCallbackGroup())

    def _folder(self, path: str) -> Path:
        if not (path or self.settings.map_path):
            raise InputError("No folder is named. Give a path in the request, or set map_path.")
        return Path(path or self.settings.map_path).expanduser().resolve()

    def _save(self, request: Any) -> messages.Fields:
        folder = self._folder(request.path)
        saved = self._live.save(folder)
        doubt = self._live.problems.get("aligning", "")
        return {"message": f"Saved {len(saved.objects)} objects. Report: {folder / 'report.html'} {doubt}".strip()}

    def _load(self, request: Any) -> messages.Fields:
        folder = self._folder(request.path)
        return {"message": _carrying_on(self._live.load(folder), folder)}

    def _align(self, request: Any) -> messages.Fields:
        folder = self._folder(request.path)
        self._live.load(folder, align=True)
        return {
            "message": f"Looking for the robot in {folder}. Turn it round once; /diagnostics warns until it is found."
        }

    def _edit(self, request: Any) -> messages.Fields:
        points = tuple(request.points)
        view = request.view if request.action in CLICK_ACTIONS and len(points) != 3 else None
        edit = Edit(request.action, request.target, request.text, request.other, view, points)
        edit = replace(edit, keep_out=request.keep_out, storey=None if request.storey < 0 else request.storey)
        if request.action in CLICK_ACTIONS:  # which have no other object, so that field picks the mask
            edit = replace(edit, other=None, choice=max(request.other, 0))
        outcome = self._live.edit(edit)
        unsaved = "" if self.settings.map_path else " map_path is not set, so call save_map to keep that."
        return {
            "message": f"The map is changed: {outcome.words}.{unsaved}",
            "objects": [*outcome.added, *outcome.changed],
        }

    def _close_round(self, request: Any) -> messages.Fields:
        self._live.close_round()
        return {"message": "The objects are established, and what differs from now on is a change."}

    def _undo(self, request: Any) -> messages.Fields:
        return {"message": _carrying_on(self._live.undo(), self._folder(""))}

    def _remove_photos(self, request: Any) -> messages.Fields:
        self._live.remove_photos()
        return {"message": f"{self._folder('')} holds no photos, and will get none."}

    def _get(self, request: Any) -> messages.Fields:
        return {"archive": np.frombuffer(pack_map(self._live.served_snapshot(with_new_labels=True)), np.uint8)}

    def _get_update(self, request: Any) -> messages.Fields:
        update = self._revisions.update(request.since, self._live.served_snapshot(request.with_new_labels))
        return vars(update) | {"archive": np.frombuffer(update.archive, np.uint8)}

    def _run_model(self, request: Any) -> messages.Fields:
        return {"arrays": np.frombuffer(run_model(self._live.models, request.task, request.arrays.tobytes()), np.uint8)}

    def _reset(self, request: Any) -> messages.Fields:
        self._live.reset()
        return {"message": "The map is empty."}

    def _locate(self, request: Any) -> messages.Fields:
        built = self._live.snapshot()
        matches = locate(built, request.phrase, request.count or 5)
        return {
            "message": doubt_of(matches) if matches or built.objects else "The map holds no objects yet.",
            "header": self.header(),
            "objects": [object_fields(match.object) for match in matches],
            "scores": [match.score for match in matches],
            "found": any(match.found for match in matches),
        }

    def _publish_status(self) -> None:
        self._stored_frame.publish()
        mapper = self._live.mapper
        keyframes, labelled = mapper.keyframe_counts
        status = {
            "mapped_until": messages.time(self._output.stamp_s),
            "labelled_until": messages.time(self._live.settled_stamp_s),
            "frames_fused": mapper.frames_used,
            "keyframes": keyframes,
            "keyframes_labelled": labelled,
            "points": len(mapper.geometry),
            "frames_kept_apart": self._live.is_aligning,
        }
        publish(self._status, status)


def _carrying_on(stored: SemanticMap, folder: Path) -> str:
    return f"Carrying on from {folder}: {len(stored.objects)} objects and {len(stored.geometry)} points."


if __name__ == "__main__":
    # Torch would take every core, and geometry must keep one.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 2) // 2)))
    sys.setswitchinterval(0.001)
    spin(MapperNode)
