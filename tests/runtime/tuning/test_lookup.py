from opgen.runtime.tuning.lookup import Table
from tests.support.tuning import call_of, entry_of


def tiles(table, call):
    return [variant["tile"] for variant in table.variants(call)]


def test_shapes_are_near_by_ratio_and_not_by_difference():
    table = Table(entry_of(call_of(n, 64), n) for n in (8, 1000, 100_000))
    assert tiles(table, call_of(300, 64)) == [1000, 8, 100_000]


def test_a_winner_that_failed_on_its_neighbours_serves_only_its_own_call():
    table = Table(
        [entry_of(call_of(64), 1, serves_neighbours=False), entry_of(call_of(999), 2)]
    )
    assert tiles(table, call_of(64)) == [1, 2]
    assert tiles(table, call_of(65)) == [2]


def test_another_dtype_rank_order_or_mode_is_no_neighbour():
    table = Table([entry_of(call_of(8, 8, mode="a", block=32))])
    assert tiles(table, call_of(9, 7, strides=(16, 1), mode="a", block=16)) == [1]
    for call in (
        call_of(8, 8, dtype="float16", mode="a", block=32),
        call_of(64, mode="a", block=32),
        call_of(8, 8, strides=(1, 8), mode="a", block=32),
        call_of(8, 8, mode="b", block=32),
        call_of(8, 8, mode="a", block=None),
    ):
        assert tiles(table, call) == []
