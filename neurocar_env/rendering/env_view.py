"""What `render()` shows."""

import numpy as np
import pygame

from neurocar_env.config import Config
from neurocar_env.rendering.camera import Camera
from neurocar_env.rendering.renderer import Renderer
from neurocar_env.snapshot import Snapshot


class EnvView:
    """Draws an environment's cars, as frames or in a window."""

    def __init__(self, config: Config, on_screen: bool, rate: float) -> None:
        self._renderer = Renderer()
        self._size = config.render_size
        self._follows = config.render_camera == "follow"
        self._on_screen = on_screen
        self._rate = rate  # frames a second
        self._surface = pygame.Surface(self._size)
        self._clock = pygame.time.Clock()

    def frames(self, now: Snapshot, ray_ends: np.ndarray, cars: range) -> list[np.ndarray]:
        """Return a frame for each car. On screen, show the first car in real time and return none."""
        frames = []
        for car in cars:
            camera = (
                Camera.following(now, car, self._size) if self._follows else Camera.whole(now.track_of(car), self._size)
            )
            self._renderer.draw_episode(self._surface, camera, now, car, ray_ends, with_map=self._follows)
            if self._on_screen:
                self._show()
                break
            frames.append(
                np.frombuffer(pygame.image.tobytes(self._surface, "RGB"), np.uint8).reshape(*self._size[::-1], 3).copy()
            )
        return frames

    def _show(self) -> None:
        pygame.display.init()
        window = pygame.display.get_surface() or pygame.display.set_mode(self._size)
        pygame.display.set_caption("NeuroCar")
        pygame.event.pump()
        window.blit(self._surface, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._rate)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._on_screen:
            pygame.display.quit()
