import subprocess
import sys


def test_a_folder_named_coverage_may_lie_beside_a_script(tmp_path):
    (tmp_path / "coverage").mkdir()
    script = "import celltrail.core.base.kernels, coverage; print(*coverage.__path__)"
    (tmp_path / "mine.py").write_text(script)
    assert subprocess.check_output([sys.executable, tmp_path / "mine.py"], text=True).strip()
