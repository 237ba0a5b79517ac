"""Starting or joining Ray, and calling functions in its workers. Needs the `ray` extra."""

import contextlib
import functools
import importlib
import itertools
import logging
import os
import pickle
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from neurocar_base.errors import InputError

Item = TypeVar("Item")
Done = TypeVar("Done")

_THREAD_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_START_SECONDS = 60  # for a worker on each node
_POLL_SECONDS = 1.0
_RETRIES = 5  # of a call whose worker has died
# Given anything else, Ray would start a new instance with a dashboard ("local"), or import a module by that name.
_JOINABLE = re.compile(r"auto|ray://.+|[^/]+:\d+")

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

_starting = threading.Lock()  # one thread must not undo `private_node` while another's Ray is starting


class Cluster:
    """Starts a private Ray on loopback with `workers` processors, or joins the cluster at `address`.

    Ray repeats a call whose worker or node has died, so whatever is called must be safe to repeat.
    """

    def __init__(self, workers: int | None = None, address: str | None = None) -> None:
        if workers is not None and not 1 <= workers <= 4096:
            raise InputError(f"workers cannot be {workers}: it should be from 1 to 4096")
        if address is not None:
            _check_joinable(address)
        joining = {name: os.environ.get(name, value) for name, value in _JOINING.items()}
        os.environ.update(_ALWAYS | (joining if address else _PRIVATE))
        try:
            import ray
        except ImportError:
            raise InputError("workers need Ray: install NeuroCar with its extra, pip install '.[ray]'") from None
        with _starting, contextlib.ExitStack() as on_failure:
            self._module, self._owned = ray, not ray.is_initialized()
            on_failure.callback(self.close)
            if self._owned:
                self._connect(workers, address)
            processors = self._processors()
            self.workers = workers or max(processors, 1)
            if self.workers > processors:
                raise InputError(f"too few processors: workers need {self.workers}, and the cluster has {processors}")
            self._try_every_node()
            on_failure.pop_all()

    def _check_open(self) -> None:
        """A call to a Ray that has stopped would start a new instance, with a dashboard."""
        if not self._module.is_initialized():
            raise InputError("the cluster has been closed")

    @property
    def _ray(self) -> Any:
        self._check_open()
        return self._module

    def _connect(self, workers: int | None, address: str | None) -> None:
        init = functools.partial(self._module.init, logging_level=logging.CRITICAL, log_to_driver=False)
        try:
            if address:
                with _without_stderr():
                    init(address)
            else:
                with private_node() as options:
                    init("local", num_cpus=workers, _node_ip_address="127.0.0.1", **options)
        except Exception as error:  # Ray raises many unrelated kinds
            failure = f"cannot join Ray at {address}" if address else "cannot start Ray"
            raise InputError(f"{failure}: {_reason(error)}") from None

    def _processors(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 0))

    def _try_every_node(self) -> None:
        """Raise unless a worker starts on every node. Ray itself would retry for ever, and say nothing."""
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
        """Return a function that starts `function` in a worker, and gives a call for `wait` and `result`."""
        remote = self._ray.remote(num_cpus=1, **_options(threads))(function)

        def start(*arguments: object) -> Any:
            self._check_open()
            return remote.remote(*arguments)

        return start

    def pack(self, value: object) -> bytes:
        """Serialise a value for `unpack`. If Ray did so, code that a worker lacks would give pages of tracebacks."""
        return self._ray.cloudpickle.dumps(value)

    def share(self, value: object) -> Any:
        """Return a stand-in for an argument of many calls, so that it is sent to each node only once."""
        return self._ray.put(value)

    def wait(self, calls: list[Any], count: int, seconds: float) -> list[Any]:
        """Return the calls that have ended, as soon as `count` have or the time is up."""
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
        """Return a call's result. An error in the worker is raised as itself."""
        try:
            return self._ray.get(call)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            raise InputError(f"Ray gave up on a worker: {_reason(error)}") from None

    def close(self) -> None:
        """Stop or leave Ray, unless it was running in this process before."""
        if self._owned:
            self._module.shutdown()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def cluster_for(workers: int | None, address: str | None) -> contextlib.AbstractContextManager[Cluster | None]:
    """Return a context that gives a `Cluster` if either argument asks for one, and otherwise None."""
    return contextlib.nullcontext() if workers is None and address is None else Cluster(workers, address)


def _check_joinable(address: str) -> None:
    variable = os.environ.get("RAY_ADDRESS") if address == "auto" else None  # Ray puts it in the place of "auto"
    if not _JOINABLE.fullmatch(variable or address):
        named = f"RAY_ADDRESS={variable}" if variable else repr(address)
        raise InputError(
            f"cannot join Ray at {named}: an address is HOST:PORT, ray://HOST:PORT or auto. "
            "To start Ray on this machine, give --workers alone"
        )


@contextlib.contextmanager
def private_node() -> Iterator[dict[str, Any]]:
    """Keep a Ray node that starts in this block, with the options yielded, from asking cloud metadata services.

    Ray's dashboard process asks three of them where it runs. No option keeps it from starting, so it is patched out.
    Ray also asks Google's wherever it counts a TPU, and it takes some other devices for one. So it is told of none.
    """
    from unittest import mock  # slow to import

    os.environ.pop("RAY_OVERRIDE_RESOURCES", None)  # it would outrank the options
    with mock.patch("ray._private.node.Node.start_api_server"):
        yield {"include_dashboard": False, "resources": {"TPU": 0}}


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """Silence descriptor 2. Ray's compiled code logs each failed connection there, before it reads any log level."""
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def unpack(packed: bytes) -> Any:
    """Return, in a worker, the value that was given to `Cluster.pack`."""
    try:
        return pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise InputError(f"a worker cannot import the run's code, which every node needs: {error}") from None


def _call(packed: bytes) -> object:
    return unpack(packed)()


def _options(threads: int) -> dict[str, object]:
    return {"max_retries": _RETRIES, "runtime_env": {"env_vars": dict.fromkeys(_THREAD_VARIABLES, str(threads))}}


def _reason(error: Exception) -> str:
    """Return one line of an error. Ray's messages may hold whole tracebacks, which end with the cause."""
    lines = str(error).strip().splitlines() or [type(error).__name__]
    return lines[-1 if "Traceback" in str(error) else 0]
