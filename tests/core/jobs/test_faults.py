"""Failures of the machine, and inputs past the limits."""

import gzip
import json
import os
import resource
import signal
import subprocess
import sys
import zipfile

import pytest
import torch

import celltrail
from celltrail.core.base import limits, notices
from celltrail.core.dmm.training.trainer import DmmTrainer
from celltrail.core.jobs import faults
from celltrail.core.learning.devices import find_device
from celltrail.core.parameters import VERSION

COMMAND = [sys.executable, "-m", "celltrail.core.cli"]
KERNEL = """
import sys
from celltrail.core.base.kernels import kernel
from celltrail.core.base.progress import Progress

def double(number):
    return 2 * number

sys.modules["celltrail.doubling"] = sys.modules[__name__]
double.__module__ = "celltrail.doubling"
with Progress(lambda done, message, figures: print(message)).in_charge():
    print(kernel(double)(21))
"""


def run(*words, **caps):
    """Run the command line under some limits, and return its one message."""

    def cap():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # so that writing fails, as on a full disk
        for name, most in caps.items():
            resource.setrlimit(getattr(resource, name), (most, most))

    done = subprocess.run([*COMMAND, *words], preexec_fn=cap, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    return done.stderr


@pytest.mark.parametrize("room", [20_000, 1_000_000], ids=["for parts", "for the GeoPackage"])
def test_a_full_disk_keeps_the_earlier_result(town_days, town_result, tmp_path, room):
    (out := tmp_path / "routes.gpkg").write_text("earlier")
    flags = [f"--{name}={path}" for name, path in {**town_days, "out": out}.items()]
    assert "Check that the disk has room" in run("match", *flags, "--overwrite", RLIMIT_FSIZE=room)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_too_little_gpu_memory_is_one_message(town, tmp_path, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(DmmTrainer, "run", fail)
    given = {"records": "records.csv", "towers": "towers.csv", "roads": "roads.osm.pbf"}
    given = {name: town / file for name, file in given.items()}
    with pytest.raises(celltrail.ResourceError, match="GPU has too little free memory"):
        celltrail.train(**given, minutes=0.1, labels="search", out=tmp_path / "model.safetensors")


def test_kernels_compile_once_with_a_report_and_again_if_damaged(tmp_path):
    (script := tmp_path / "doubling.py").write_text(KERNEL)

    def messages():
        environment = os.environ | {"CELLTRAIL_CACHE": str(tmp_path)}
        said = subprocess.check_output([sys.executable, script], env=environment, text=True)
        assert said.endswith("42\n")
        return "compiling doubling, only this once" in said

    assert [messages(), messages()] == [True, False]
    for damage in (lambda code: code[:100], lambda code: code[:2000] + bytes(500) + code[2500:]):
        for file in tmp_path.glob("kernels/*/*"):
            file.write_bytes(damage(file.read_bytes()))
        assert [messages(), messages()] == [True, False]


def test_the_engine_refuses_a_plugin_of_another_version():
    request = json.dumps({"version": "0.0.1", "job": "check", "parameters": {}}) + "\n"
    worker = [sys.executable, "-m", "celltrail.core.worker"]
    done = subprocess.run(worker, input=request, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (2, {"version": VERSION})


def test_a_sound_engine_passes_its_check():
    summary = celltrail.check()
    assert summary["version"] == VERSION
    assert not summary.keys() & {"roles", "positions", "warning"}  # which would be of its own files


def huge(path):
    with path.open("wb") as file:
        file.truncate(300 * 10**9)  # sparse, so it takes no room


def endless_line(path):
    packed = gzip.compress(b"7" * 10**7)
    path.write_bytes(gzip.compress(b"user_id,time,lon,lat\nu,1700000000,1,") + packed * 500)


def swollen_workbook(path):
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", "")
        book.filelist[0].file_size = 3 * 10**9


def roads_round_the_world(path):
    rows = (f'"LINESTRING (-60 {n / 100}, 0 0, 60 {n / 100})"\n' for n in range(2000))
    path.write_text("".join(["wkt\n", *rows]))


@pytest.mark.parametrize(
    ("flag", "name", "write", "message"),
    [
        ("records", "a.csv", huge, "over 200 GB"),
        ("records", "a.csv.gz", endless_line, "a.csv.gz cannot be read"),
        ("records", "a.csv", lambda path: path.write_text("a," * 10**5), "over 2,000 columns"),
        ("towers", "a.xlsx", swollen_workbook, "over 2 GB"),
        ("roads", "a.osm.pbf", huge, "over 4 GB"),
        ("roads", "a.csv", roads_round_the_world, "over 3,000,000 km"),
    ],
)
def test_an_input_past_a_limit_is_refused_in_little_memory(
    town_days, tmp_path, flag, name, write, message
):
    write(tmp_path / name)
    given = {**town_days, flag: tmp_path / name, "out": tmp_path / "o.gpkg"}
    flags = (f"--{name}={path}" for name, path in given.items())
    assert message in run("match", *flags, RLIMIT_DATA=3 * 10**9)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("TOWERS", "towers.csv has over 9 rows"),
        ("TRACK_RECORDS", "One user of days.csv has over 9"),
    ],
)
def test_rows_past_a_limit_are_refused(town_days, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 9)
    with pytest.raises(celltrail.InputError, match=message):
        celltrail.match(**town_days)


def test_a_gpu_that_torch_has_no_code_for_is_passed_over_with_a_word(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail)
    with notices.collected() as said:
        assert find_device("auto").type == "cpu"
    assert "no kernel image is available). Training runs on the CPU." in said[0]
    with pytest.raises(celltrail.InputError, match="Set device to auto"):
        find_device("cuda")


def test_a_library_that_windows_cannot_load_points_to_the_runtime(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert "Visual C++" in str(faults.explained(ImportError("DLL load failed", name="_helperlib")))
    assert "Visual C++" not in str(faults.explained(ModuleNotFoundError(name="numba")))
