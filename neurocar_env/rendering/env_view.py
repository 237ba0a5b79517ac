"""What `render()` shows."""

import numpy as np
import pygame

from neurocar_env.rendering.camera import Camera
from neurocar_env.rendering.renderer import Renderer
from neurocar_env.snapshot import Snapshot

SIZE = (640, 400)


class EnvView:
    """Follows cars with a camera, for frames or for a window."""

    def __init__(self, on_screen: bool, rate: float) -> None:
        self._renderer = Renderer()
        self._on_screen = on_screen
        self._rate = rate  # frames a second
        self._surface = pygame.Surface(SIZE)
        self._clock = pygame.time.Clock()

    def frames(self, now: Snapshot, ray_ends: np.ndarray, cars: range) -> list[np.ndarray]:
        """A frame for each car; or, on screen, none: the first car is shown in real time."""
        frames = []
        for car in cars:
            self._renderer.draw_episode(self._surface, Camera.following(now, car, SIZE), now, car, ray_ends)
            if self._on_screen:
                self._show()
                break
            frames.append(
                np.frombuffer(pygame.image.tobytes(self._surface, "RGB"), np.uint8).reshape(*SIZE[::-1], 3).copy()
            )
        return frames

    def _show(self) -> None:
        pygame.display.init()
        window = pygame.display.get_surface() or pygame.display.set_mode(SIZE)
        pygame.display.set_caption("NeuroCar")
        pygame.event.pump()
        window.blit(self._surface, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._rate)

    def close(self) -> None:
        """Close the window, if there is one."""
        if self._on_screen:
            pygame.display.quit()
