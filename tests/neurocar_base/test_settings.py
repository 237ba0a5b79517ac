"""Validated settings, and nested tables."""

import pickle

import pytest

from neurocar_base.errors import InputError
from neurocar_base.settings import Count, Settings, merged


class Pair(Settings):
    first: Count = 1
    second: Count = 2


def test_a_replaced_field_is_validated_and_counts_as_stated():
    assert Pair().replaced(second="5").stated() == {"second": 5}
    assert Pair(first=3).replaced(second=5).stated() == {"first": 3, "second": 5}
    with pytest.raises(InputError, match="'second' cannot be 0") as raised:
        Pair().replaced(second=0)
    assert pickle.loads(pickle.dumps(raised.value)).key == "second"  # as from a worker


@pytest.mark.parametrize(
    ("changes", "car"),
    [
        ([{"env.car.grip": 1}], {"mass": 5, "grip": 1}),
        ([{"env.car": {}}], {}),
        ([{"env.car": {}}, {"env.car.grip": 1}], {"grip": 1}),
        ([{"env.car.grip": 1}, {"env.car": {}}], {}),
        ([{"env.car": "kart"}, {"env.car.grip": 1}], {"name": "kart", "grip": 1}),
    ],
)
def test_tables_merge_alike_one_by_one_or_gathered_first(changes, car):
    one_by_one = base = {"env": {"laps": 2, "car": {"mass": 5}}}
    gathered = {}
    for change in changes:
        one_by_one, gathered = merged(one_by_one, change), merged(gathered, change)
    assert one_by_one == merged(base, gathered) == {"env": {"laps": 2, "car": car}}
    assert base["env"]["car"] == {"mass": 5}
