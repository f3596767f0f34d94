import pandas as pd
import pytest

from celltrail import InputError

EARLY, LATE = "user_id,time,cell_id\nu,1700000000,A\n", "user_id,time,cell_id\nu,1700000060,B\n"
BOTH = {"u": [(1700000000, -8.61, 41.15), (1700000060, -8.62, 41.16)]}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "days [1]" / "may").mkdir(parents=True)
    (folder / "1.csv").write_text(EARLY)
    return folder


def test_each_file_may_be_saved_in_its_own_way(read, folder):
    (folder / "2.CSV").write_text("Export of May\nTime;Cell ID;User ID\n1700000060;B;u\n")
    for no_data in ("_SUCCESS", ".2.csv.crc", "notes.md"):
        (folder / no_data).write_text("nothing")
    (folder / "quiet hour.csv").touch()
    (folder / "out.gpkg").touch()
    for ours in ("out.gpkg.unfinished", "out.records.parquet"):
        (folder / ours).mkdir()
        (folder / ours / "part-000000.parquet").write_text("nothing")
    assert read(folder.parent).tracks == BOTH


def test_a_pattern_names_some_files_of_either_kind(read, tmp_path):
    (tmp_path / "day1.csv").write_text(EARLY)
    pd.DataFrame({"user_id": ["u"], "time": 1700000060, "cell_id": "B"}).to_parquet(
        tmp_path / "day2.parquet"
    )
    assert read(tmp_path / "day*").tracks == BOTH


def test_each_of_bandicoots_files_is_a_user(read, tmp_path):
    (folder := tmp_path / "users").mkdir()
    for user in ("ego", "o'b.2"):
        rows = "interaction,correspondent_id,datetime,antenna_id\ncall,x,2024-01-08 08:00:00,A\n"
        (folder / f"{user}.csv").write_text(rows)
    assert list(read(folder).tracks) == ["ego", "o'b.2"]


def test_hundreds_of_files_are_one_table(read, folder):
    for n in range(300):
        (folder / f"late{n}.csv").write_text(LATE)
    assert read(folder).set_aside == {"duplicate": 299}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("cell_id,lon,lat\nA,1,2\n", r"2\.csv has other columns than 1\.csv"),
        (LATE + "u,1700000120,A,extra\n", r"2\.csv, line 3, has more values"),
        (LATE + "u,01/02/2024 08:00,A\n", r"may, 2\.csv, line 3, has the time"),
    ],
)
def test_a_problem_names_its_file(read, folder, text, problem):
    (folder / "2.csv").write_text(text)
    with pytest.raises(InputError, match=problem):
        read(folder)
