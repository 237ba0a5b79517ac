"""The versions that a run's results may depend on."""

import contextlib
import functools
import importlib.metadata
import platform

_PACKAGES = (
    "neurocar",
    "gymnasium",
    "numpy",
    "numba",
    "llvmlite",
    "pymunk",
    "shapely",
    "stable-baselines3",
    "torch",
    "ray",
)


@functools.cache
def package_versions() -> dict[str, str]:
    """Return the platform, and the versions of Python and of those listed packages that are installed."""
    versions = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for name in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions
