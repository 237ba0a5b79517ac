"""The page on which the user draws a track."""

from pathlib import Path

import numpy as np
import pygame

from neurocar.drivers import RULE_BASED, Driver
from neurocar.experiments import DEFAULT_ID
from neurocar.racing import Race
from neurocar.scenes.colours import LEADER, Colour
from neurocar.viewer import theme
from neurocar.viewer.pages.controls import Control, Item, stepper
from neurocar.viewer.pages.window import Page, Window
from neurocar.viewer.painting.cards import HEADER, draw_header
from neurocar.viewer.painting.pen import Pen
from neurocar.viewer.sketch import Sketch
from neurocar_base.errors import InputError
from neurocar_env import Camera, Renderer, Track, draw_plate
from trainers import EnvDescription

_PIXELS_A_METRE = 2.5
_GRAB_PIXELS = 10
_GROUND, _PROBLEM = (47, 84, 58), (255, 92, 92)
_WIDTHS = (5, 30)  # m: the least and the most
_TRIAL_STEPS_A_FRAME = 100
_ZOOM_STEP, _ZOOM_LEVELS = 1.25, (-6, 12)


class EditorPage(Page):
    """Builds a track through the points that the user clicks, and saves it at `path`.

    Args:
        track: one to begin from.

    Attributes:
        saved: the track that was last saved, if any.
        wants_training: whether the page was left by "Save and train".
        trial: the rule-based driver's lap of the road as it stands, once it has begun.
        problem: why that lap failed or could not begin, if so.
    """

    explanation = (
        "Click on the road to insert a point, or beside it to add one at the end.",
        "Drag a point to move it, and right-click to remove it. The wheel zooms.",
        "Cars start at the yellow point and drive toward the next.",
    )

    def __init__(self, window: Window, path: Path, track: Track | None = None) -> None:
        super().__init__(window)
        self.path = path
        self.sketch = Sketch.of(track, path.stem) if track else Sketch(path.stem, np.zeros((0, 3)))
        self.saved: Track | None = None
        self.wants_training = False
        self.trial: Race | None = None
        self.problem = ""
        self._opened = track
        self._earlier: list[Sketch] = []
        self._renderer = Renderer()
        size = window.surface.get_size()
        self._camera = Camera.whole(track, size, zoom=0.85) if track else Camera(0, 0, _PIXELS_A_METRE, size)
        self._zoom_level = 0
        self._dragged: int | None = None
        self._is_undoable = False  # whether the present drag already has its entry in `_earlier`

    def controls(self) -> list[Item]:
        """Return the controls that shape the road and save it."""
        return [
            Control("Undo", ("backspace", "u"), "undo the last change", self._undo),
            Control(
                "Loop", ("o",), "a closed loop, or an open road", lambda: self._edit(self.sketch.with_loop_toggled())
            ),
            stepper(
                "Width",
                lambda: f"{self.sketch.width} m",
                lambda step: self._edit(self.sketch.widened_to(int(np.clip(self.sketch.width + step, *_WIDTHS)))),
                lower=("-", "down"),
                higher=("+", "=", "up"),
                help="the road's width",
            ),
            Control("Save", ("s",), "save the CSV file", self._save),
            Control(
                "Save and train", ("t", "return"), "save, and watch cars learn it", lambda: self._save(then_train=True)
            ),
        ]

    def unsaved_work(self) -> str | None:
        """Return a question if the points make a track that is not the saved one."""
        track = self.sketch.track
        return "Leave without saving?" if isinstance(track, Track) and track != (self.saved or self._opened) else None

    def _edit(self, sketch: Sketch, undoable: bool = True) -> None:
        if undoable:
            self._earlier.append(self.sketch)
        self.sketch = sketch
        self.trial, self.problem = None, ""

    def _undo(self) -> None:
        if self._earlier:
            self._dragged = None
            self._edit(self._earlier.pop(), undoable=False)

    def handle(self, event: pygame.Event) -> None:
        """Add, move or remove a point, or zoom."""
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._dragged = self._point_at(event.pos)
            self._is_undoable = self._dragged is None
            if self._dragged is None:
                sketch, self._dragged = self.sketch.added(self._camera.to_metres(event.pos))
                self._edit(sketch)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_RIGHT:
            if (index := self._point_at(event.pos)) is not None:
                self._dragged = None
                self._edit(self.sketch.without(index))
        elif event.type == pygame.MOUSEBUTTONUP:
            self._dragged = None
        elif event.type == pygame.MOUSEMOTION and self._dragged is not None:
            self._edit(self.sketch.moved(self._dragged, self._camera.to_metres(event.pos)), not self._is_undoable)
            self._is_undoable = True
        elif event.type == pygame.MOUSEWHEEL:
            self._zoom(int(np.sign(event.y)))

    def _zoom(self, levels: int) -> None:
        """Zoom round the point under the mouse."""
        level = int(np.clip(self._zoom_level + levels, *_ZOOM_LEVELS))
        factor, camera = _ZOOM_STEP ** (level - self._zoom_level), self._camera
        fixed = camera.to_metres(pygame.mouse.get_pos())
        x, y = fixed + ([camera.x, camera.y] - fixed) / factor
        self._camera = Camera(x, y, camera.scale * factor, camera.size)
        self._zoom_level = level

    def _point_at(self, pixel: tuple[int, int]) -> int | None:
        distances = np.hypot(*(self._camera.to_pixels(self.sketch.points) - pixel).T)
        return int(distances.argmin()) if distances.min(initial=np.inf) <= _GRAB_PIXELS else None

    def update(self, seconds: float) -> None:
        """Advance the trial lap, while no point is being dragged."""
        if self._dragged is not None or self.problem or not isinstance(track := self.sketch.track, Track):
            return
        try:
            self.trial = self.trial or Race([Driver(RULE_BASED, EnvDescription(DEFAULT_ID, {"track": track}), None)])
        except InputError as error:
            self.problem = str(error)
            return
        for _ in range(_TRIAL_STEPS_A_FRAME):
            self.trial.step()
        if (ending := self.trial.standings[0].ending) in ("crashed", "stopped"):
            what = "crashes" if ending == "crashed" else "loses its way"
            self.problem = f"A careful driver {what} at the red ring. Ease that corner, or widen the road."

    def draw(self, surface: pygame.Surface) -> None:
        """Paint the points, over the track or a message about what is wrong with it."""
        camera = self._camera = Camera(self._camera.x, self._camera.y, self._camera.scale, surface.get_size())
        pen, track = Pen(surface, self.window.scale), self.sketch.track
        if isinstance(track, Track):
            self._renderer.draw_track(surface, camera, track)
        else:
            surface.fill(_GROUND)
        for index, pixel in enumerate(camera.to_pixels(self.sketch.points).tolist()):
            pygame.draw.aacircle(surface, theme.PANEL, pixel, 6)
            pygame.draw.aacircle(surface, theme.TEXT if index else LEADER, pixel, 4)
        if not isinstance(track, Track):
            _draw_message(pen, track, theme.TEXT)
            return
        verdict = "no" if self.problem else "yes" if self.trial and self.trial.over else "trying"
        figures = {"length": f"{track.length:.0f} m", "points": str(len(self.sketch.rows)), "drivable": verdict}
        draw_header(pen, pygame.Rect(0, 0, pen.px(270), pen.px(HEADER)), figures)
        if self.problem:
            _draw_message(pen, self.problem, _PROBLEM)
        if self.problem and self.trial:
            pygame.draw.aacircle(surface, _PROBLEM, camera.to_pixels(self.trial.poses[0, :2]).tolist(), 28, 3)

    def _save(self, then_train: bool = False) -> None:
        track = self.sketch.track
        if not isinstance(track, Track):
            self.window.notify(track)
            return

        def save() -> None:
            track.save(self.path)
            self.saved = track
            self.wants_training = then_train
            self.window.notify(f"Saved {self.path}")
            if then_train:
                self.window.back()

        if self.path.exists() and self.saved is None:
            self.window.ask(f"Replace {self.path.name}?", save)
        else:
            save()


def _draw_message(pen: Pen, text: str, colour: Colour) -> None:
    area = pygame.Rect(0, pen.px(74), pen.width(text, 16) + pen.px(24), pen.px(34))
    area.centerx = pen.surface.width // 2
    draw_plate(pen.surface, area)
    pen.text(text, 16, colour, center=area.center)
