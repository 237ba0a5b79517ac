"""Starting or joining Ray, and calling functions in its workers. Needs the `ray` extra."""

import contextlib
import functools
import importlib
import itertools
import logging
import os
import pickle
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from neurocar_base.errors import InputError

Item = TypeVar("Item")
Done = TypeVar("Done")

_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_START_SECONDS = 60
_POLL_SECONDS = 1.0
_RETRIES = 5

# Ray reads these on import.
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, each worker would get a new venv, without Ray
}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Linux nodes listen on the machine's network address
    # `ray.init` waits without limit for workers that it starts ahead. Lacking our thread limits, they would go unused.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}
# Ray would try a wrong address for many minutes. The user's own values come first.
_JOINING = {"RAY_NUM_REDIS_GET_RETRIES": "1", "RAY_py_gcs_connect_timeout_s": "5"}


class Cluster:
    """A private Ray on loopback with `workers` processors, or the cluster at `address`.

    Ray repeats a call whose worker or node has died, so whatever is called must be safe to repeat.
    """

    def __init__(self, workers: int | None = None, address: str | None = None) -> None:
        if workers is not None and not 1 <= workers <= 4096:
            raise InputError(f"workers cannot be {workers}: it should be from 1 to 4096")
        joining = {name: os.environ.get(name, value) for name, value in _JOINING.items()}
        os.environ.update(_ALWAYS | (joining if address else _PRIVATE))
        try:
            import ray
        except ImportError:
            raise InputError("workers need Ray: install NeuroCar with its extra, pip install '.[ray]'") from None
        self._ray, self._owned = ray, not ray.is_initialized()
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            if self._owned:
                self._connect(workers, address)
            processors = self._processors()
            self.workers = workers or max(processors, 1)
            if self.workers > processors:
                raise InputError(f"too few processors: workers need {self.workers}, and the cluster has {processors}")
            self._try_every_node()
            on_failure.pop_all()

    def _connect(self, workers: int | None, address: str | None) -> None:
        init = functools.partial(self._ray.init, logging_level=logging.CRITICAL, log_to_driver=False)
        try:
            if address:
                with _without_stderr():
                    init(address)
            else:
                with without_dashboard():
                    init("local", num_cpus=workers, include_dashboard=False, _node_ip_address="127.0.0.1")
        except Exception as error:  # Ray raises many unrelated kinds
            failure = f"cannot join Ray at {address}" if address else "cannot start Ray"
            raise InputError(f"{failure}: {_reason(error)}") from None

    def _processors(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 0))

    def _try_every_node(self) -> None:
        """Ray restarts a worker that cannot start for ever, and says nothing."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        def import_module(name: str) -> None:  # nested, so that it arrives without this module
            importlib.import_module(name)

        calls = {}
        for node in self._ray.nodes():
            if node["Alive"] and node["Resources"].get("CPU"):
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
                task = self._ray.remote(num_cpus=0, scheduling_strategy=there, **_options(1))(import_module)
                calls[task.remote(__name__)] = node["NodeManagerAddress"]
        _, late = self._ray.wait(list(calls), num_returns=len(calls), timeout=_START_SECONDS)
        if late:
            raise InputError(f"no worker started on {calls[late[0]]} in {_START_SECONDS} s; Ray's logs there say why")
        for call, host in calls.items():
            try:
                self.result(call)
            except Exception as error:
                raise InputError(f"a worker on {host} cannot start NeuroCar: {_reason(error)}") from None

    def task(self, function: Callable[..., Any], threads: int = 1) -> Callable[..., Any]:
        """A function that starts `function` in a worker, and returns the call for `wait` and `result`."""
        return self._ray.remote(num_cpus=1, **_options(threads))(function).remote

    def pack(self, value: object) -> bytes:
        """For `unpack` in a worker. Left to Ray, code that is missing there would give pages of tracebacks."""
        return self._ray.cloudpickle.dumps(value)

    def share(self, value: object) -> Any:
        """An argument for many calls, which is sent to each node once."""
        return self._ray.put(value)

    def wait(self, calls: list[Any], count: int, seconds: float) -> list[Any]:
        """The calls that have ended, as soon as `count` have or the time is up."""
        ended, _ = self._ray.wait(calls, num_returns=count, timeout=seconds)
        if len(ended) < count and not self._processors():
            raise InputError("the cluster has lost all its processors")
        return ended

    def each(
        self, function: Callable[[Item], Done], items: list[Item], threads: int
    ) -> Iterator[tuple[Item, Callable[[], Done]]]:
        """Call `function` on every item. Yields each as it ends, with the call that gives its result or error."""
        start, waiting = self.task(_call, threads), iter(items)
        calls: dict[Any, Item] = {}
        while True:
            for item in itertools.islice(waiting, self.workers - len(calls)):
                calls[start(self.pack(functools.partial(function, item)))] = item
            if not calls:
                return
            for call in self.wait(list(calls), 1, _POLL_SECONDS):
                yield calls.pop(call), functools.partial(self.result, call)

    def result(self, call: Any) -> Any:
        """What a call returned. An error in the worker is raised as itself."""
        try:
            return self._ray.get(call)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            raise InputError(f"Ray gave up on a worker: {_reason(error)}") from None

    def close(self) -> None:
        """Stop Ray, if this started it."""
        if self._owned:
            self._ray.shutdown()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def cluster_for(workers: int | None, address: str | None) -> contextlib.AbstractContextManager[Cluster | None]:
    """A cluster if either option asks for one."""
    return Cluster(workers, address) if workers is not None or address else contextlib.nullcontext()


def without_dashboard() -> contextlib.AbstractContextManager[object]:
    """A Ray that starts in this block has no dashboard process.

    With the dashboard and usage statistics both off, Ray still starts it, and it asks three clouds' metadata services
    where it runs. No option prevents that.
    """
    from unittest import mock

    return mock.patch("ray._private.node.Node.start_api_server")


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """Ray's compiled code logs each failed connection to descriptor 2, before it reads any log level."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def unpack(packed: bytes) -> Any:
    """In a worker, the value that was given to `Cluster.pack`."""
    try:
        return pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker cannot import the run's code, which every node needs: {error}") from None


def _call(packed: bytes) -> object:
    return unpack(packed)()


def _options(threads: int) -> dict[str, object]:
    return {"max_retries": _RETRIES, "runtime_env": {"env_vars": dict.fromkeys(_THREAD_VARIABLES, str(threads))}}


def _reason(error: Exception) -> str:
    """Ray's messages may hold whole tracebacks, which end with the cause."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1 if "Traceback" in str(error) else 0]
