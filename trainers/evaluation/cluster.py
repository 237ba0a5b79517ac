"""Starting or joining Ray. Needs the `ray` extra."""

import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from neurocar_base.errors import InputError

Item = TypeVar("Item")
Done = TypeVar("Done")

_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Cluster:
    """A private Ray on loopback with `workers` processors, or the cluster at `address`."""

    def __init__(self, workers: int | None = None, address: str | None = None) -> None:
        if workers is not None and not 1 <= workers <= 4096:
            raise InputError(f"workers cannot be {workers}: it should be from 1 to 4096")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if address is None:
            # Ray reads this on import. Without it, Linux nodes listen on the machine's network address.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        try:
            import ray
        except ImportError:
            raise InputError("workers need Ray: install NeuroCar with its extra, pip install '.[ray]'") from None
        self.ray, self._owned = ray, not ray.is_initialized()
        if self._owned:
            private = {"num_cpus": workers, "include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            try:
                ray.init(
                    address or "local", logging_level=logging.ERROR, log_to_driver=False, **({} if address else private)
                )
            except (ConnectionError, ValueError) as error:
                raise InputError(f"cannot reach Ray at {address}: {error}") from None
        self.workers = workers or int(ray.cluster_resources().get("CPU", 1))

    def remote(self, target: Any, threads: int = 1, **options: Any) -> Any:
        """A class or function that runs in workers."""
        limits = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        return self.ray.remote(target).options(num_cpus=1, runtime_env={"env_vars": limits}, **options)

    def each(
        self, function: Callable[[Item], Done], items: list[Item], threads: int
    ) -> Iterator[tuple[Item, Callable[[], Done]]]:
        """Call `function` on every item. Yields each as it ends, with the call that gives its result or error."""
        task = self.remote(function, threads, max_retries=0)
        calls = {task.remote(item): item for item in items}
        while calls:
            (call,), _ = self.ray.wait(list(calls))
            yield calls.pop(call), functools.partial(self.result, call)

    def result(self, call: Any) -> Any:
        """What a call returned. An error in the worker is raised as itself."""
        try:
            return self.ray.get(call)
        except self.ray.exceptions.RayTaskError as error:
            raise error.cause from error

    def close(self) -> None:
        """Stop Ray, if this started it."""
        if self._owned:
            self.ray.shutdown()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def cluster_for(workers: int | None, address: str | None) -> contextlib.AbstractContextManager[Cluster | None]:
    """A cluster if either option asks for one."""
    return Cluster(workers, address) if workers is not None or address else contextlib.nullcontext()
