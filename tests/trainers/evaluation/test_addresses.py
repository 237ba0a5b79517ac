"""What Ray is asked to do. A stand-in takes its place: a real one, asked wrongly, would query cloud metadata hosts."""

import os
import sys
from unittest import mock

import pytest
from support import FIGURE8, neurocar

import trainers


@pytest.fixture
def ray(monkeypatch):
    """A stand-in for Ray with two processors. `started` notes the circumstances of each `init`."""
    ray = mock.MagicMock(started=[])
    node = ray._private.node.Node
    start_dashboard = node.start_api_server

    def init(address, **options):
        ray.is_initialized.return_value = True
        dashboard = node.start_api_server is start_dashboard
        overrides = os.environ.get("RAY_OVERRIDE_RESOURCES")
        ray.started.append({"address": address, "dashboard": dashboard, "overrides": overrides, **options})

    ray.init = init
    ray.shutdown = lambda: ray.is_initialized.configure_mock(return_value=False)
    ray.shutdown()
    ray.cluster_resources.return_value = {"CPU": 2}
    ray.wait.return_value = [], []
    modules = {"": ray, "._private": ray._private, "._private.node": ray._private.node}
    for name, module in {**modules, ".util": ray.util, ".util.scheduling_strategies": ray.util}.items():
        monkeypatch.setitem(sys.modules, f"ray{name}", module)
    with mock.patch.dict(os.environ):
        os.environ.pop("RAY_ADDRESS", None)
        yield ray


@pytest.mark.parametrize("address", ["local", "LOCAL", " local", "", "localhost", "module://x:1", "http://host:8265"])
@pytest.mark.parametrize("workers", [None, 2])
def test_what_is_no_address_to_join_is_refused(ray, address, workers):
    with pytest.raises(trainers.InputError, match=f"cannot join Ray at '{address}'.*--workers"):
        trainers.cluster_for(workers, address)
    assert not ray.started


def test_auto_is_refused_if_the_variable_says_local(ray):
    os.environ["RAY_ADDRESS"] = "local"
    with pytest.raises(trainers.InputError, match="RAY_ADDRESS=local"):
        trainers.train(FIGURE8, ray_address="auto")
    assert not ray.started


@pytest.mark.parametrize("command", ["train", "compare"])
def test_the_commands_refuse_local_and_write_nothing(ray, tmp_path, command):
    algos = ["--algos", "ga"] if command == "compare" else []
    said = neurocar(command, *algos, "--ray-address", "local", "--out", tmp_path / "out", status=2).err
    assert "cannot join Ray at 'local'" in said and not ray.started and not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["auto", "127.0.0.1:6379", "[::1]:6379", "ray://127.0.0.1:10001"])
def test_a_cluster_is_joined_at_its_address(ray, address):
    with trainers.Cluster(address=address) as cluster:
        assert cluster.workers == 2 and [call["address"] for call in ray.started] == [address]


@pytest.mark.parametrize("variable", ["", "local", "127.0.0.1:6379"])
def test_a_private_ray_has_no_dashboard_and_looks_for_no_tpu(ray, variable):
    os.environ.update(RAY_ADDRESS=variable, RAY_OVERRIDE_RESOURCES='{"TPU": 4}')
    with trainers.Cluster(2):
        (call,) = ray.started
    assert call["address"] == "local" and not call["dashboard"] and call["include_dashboard"] is False
    assert call["resources"] == {"TPU": 0} and not call["overrides"]


def test_a_closed_cluster_does_not_let_ray_start_itself(ray):
    with trainers.Cluster(1) as cluster:
        start = cluster.task(print)
    ray.reset_mock()
    for use in (start, lambda: cluster.share(0), lambda: trainers.Training(FIGURE8, cluster=cluster)):
        with pytest.raises(trainers.InputError, match="closed"):
            use()
    assert {call[0] for call in ray.mock_calls} == {"is_initialized"}
