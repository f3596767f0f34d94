"""What only the whole input can tell is read on a cluster as on one machine."""

import pytest

import celltrail
from celltrail.core.spark.session import open_context

# Spark leaves its sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
MASTER = "local[1]"
TOWERS = "mcc,net,cell,lon,lat,valid_to\n1,1,256,10,50,\n1,1,512,10.1,50,\n1,1,256,11,50,2001-01-01"


@pytest.fixture(scope="module")
def spark():
    with open_context(MASTER):
        yield MASTER


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("caller,callee,caller_ecgi,callee_ecgi", ["a,b,001-01-256,001-01-512"] * 2),
        ("enodeb,cell", ["1,0", "2,0"]),
    ],
)
def test_both_parties_and_a_file_for_each_phone(spark, tmp_path, assert_same_rows, columns, rows):
    (tmp_path / "towers.csv").write_text(TOWERS)
    (tmp_path / "logs").mkdir()
    for hour, (name, row) in enumerate(zip("ab", rows, strict=True)):
        lines = [f"{row},{1_700_000_000 + 3600 * hour + 1800 * n}" for n in range(6)]
        (tmp_path / "logs" / f"{name}.csv").write_text("\n".join([f"{columns},time", *lines]))
    given = {"records": tmp_path / "logs", "towers": tmp_path / "towers.csv"}
    result = celltrail.stays(**given, spark=spark, out=tmp_path / "stays.gpkg")
    assert_same_rows(result, celltrail.stays(**given))
    stays = result["stays"].sort_values("user_id")
    assert list(zip(stays.user_id, stays.geometry.x.round(2), strict=True)) == [
        ("a", 10),
        ("b", 10.1),
    ]
