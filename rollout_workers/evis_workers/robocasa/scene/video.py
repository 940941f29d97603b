"""An MP4 of a rollout from the camera on the fixture's side. Filming never changes the rollout."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import imageio_ffmpeg

from evis_workers.robocasa.embodiment import IMAGE_SIZE, LEFT, RIGHT

if TYPE_CHECKING:
    from evis_workers.robocasa.scene.scene import BaseScene
    from evis_workers.robocasa.scene.visual_copy import VisualCopy

log = logging.getLogger(__name__)

_STEPS_PER_FRAME = 2
_FRAMES_PER_SECOND = 10


def _visual_copy(scene: "BaseScene") -> "VisualCopy":
    """For a scene that was built with nothing to draw."""
    from robosuite.utils.binding_utils import MjRenderContextOffscreen, MjSim

    from evis_workers.robocasa.scene.visual_copy import VisualCopy
    from evis_workers.robocasa.standins.detail import coarsen

    env = scene.env
    sim = MjSim.from_xml_string(env.edit_model_xml(env.model.get_xml()))
    if scene.assets == "stand-in":
        coarsen(sim.model._model)
    visible = MjRenderContextOffscreen(sim, env.render_gpu_device_id).vopt
    visible.geomgroup[0] = visible.sitegroup[:] = 0  # Collision shapes and markers.
    # Objects that the scene has welded in place have no joint to copy.
    for position, rotation, placed in env.object_placements.values():
        sim.data.set_joint_qpos(placed.joints[0], [*position, *rotation])
    return VisualCopy(sim, env.sim)


class VideoRecorder:
    """Pass `watch` to the runner, and run each rollout inside `recording`."""

    def __init__(self) -> None:
        self.mp4: bytes | None = None
        self._writer: Any = None

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Afterwards ``mp4`` holds the video, unless nothing moved or the filming broke."""
        self.mp4, self._writer, self._broken = None, None, False
        with TemporaryDirectory(prefix="evis-video-") as folder:
            self._file = Path(folder, "rollout.mp4")
            try:
                yield
            finally:
                self._finish()

    def watch(self, scene: "BaseScene") -> None:
        if self._broken or scene.steps % _STEPS_PER_FRAME:
            return
        try:
            if self._writer is None:
                self._writer = imageio_ffmpeg.write_frames(
                    str(self._file),
                    (IMAGE_SIZE, IMAGE_SIZE),
                    fps=_FRAMES_PER_SECOND,
                    output_params=["-movflags", "+faststart", "-preset", "veryfast"],
                )
                self._writer.send(None)
            self._writer.send(self._frame(scene))
        except Exception:
            log.exception("This rollout goes on without video")
            self._broken = True

    def _finish(self) -> None:
        try:
            if self._writer is not None:
                self._writer.close()
                self.mp4 = None if self._broken else self._file.read_bytes()
        except Exception:
            log.exception("This rollout is reported without video")

    def _frame(self, scene: "BaseScene") -> Any:
        if not (scene.env.has_offscreen_renderer or scene.visual_copy):
            scene.visual_copy = _visual_copy(scene)
        return scene.render(LEFT if scene.pose.side == "left" else RIGHT)
