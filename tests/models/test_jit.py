"""Compiled code follows the source, and lies only where no other user can write."""

import os
import subprocess
import sys

import pytest

from radar_qc_models import jit

SOURCES = {
    "kernels": "from radar_qc_models.jit import kernel\nfrom radar_qc_trial import middle\n"
    "@kernel\ndef answer():\n    return middle.VALUE\n",
    "middle": "from radar_qc_trial.constants import (\n    VALUE,\n)\n",
    "constants": "VALUE = 1\n",
    "unrelated": "",
    "__init__": "from radar_qc_trial import unrelated\n",
}


def test_a_kernel_is_compiled_again_when_a_file_that_it_depends_on_changes_and_only_then(tmp_path):
    (package := tmp_path / "radar_qc_trial").mkdir()
    for name, source in SOURCES.items():
        (package / f"{name}.py").write_text(source)

    def answer_and_compilations():
        code = "from radar_qc_trial.kernels import answer; print(answer(), len(answer.stats.cache_misses))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True).split()

    assert answer_and_compilations() == ["1", "1"]
    (package / "unrelated.py").write_text("# edited")
    assert answer_and_compilations() == ["1", "0"]
    (package / "constants.py").write_text("VALUE = 2\n")
    assert answer_and_compilations() == ["2", "1"]


def test_a_cached_kernel_that_allocates_runs_without_the_compilers_modules(tmp_path):
    source = "import numpy as np\nfrom radar_qc_models.jit import kernel\n@kernel\ndef ones():\n    return np.ones(3)\n"
    (tmp_path / "radar_qc_trial.py").write_text(source)
    code = "import sys; from radar_qc_trial import ones; print(ones().sum(), 'numba.np.linalg' in sys.modules)"
    runs = [subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True).split() for _ in range(2)]
    assert runs == [["3.0", "True"], ["3.0", "False"]]


@pytest.fixture
def spare(tmp_path, monkeypatch):
    """The only cache folder of a user with no home."""
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "nonexistent"))
    monkeypatch.setattr(jit.tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"radar-qc-cache-{os.geteuid()}"


def test_a_user_with_no_home_has_a_cache_folder(spare):
    assert list(jit.user_cache_folders()) == [spare]
    assert list(spare.parent.iterdir()) == [spare]


@pytest.mark.parametrize("fault", ["writable by the group", "writable by all", "a link", "another user's"])
def test_a_folder_that_another_user_could_write_to_is_not_used(spare, fault, monkeypatch):
    if fault == "a link":
        spare.symlink_to(spare.parent)
    elif fault == "another user's":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        spare.mkdir()
        spare.chmod(0o775 if "group" in fault else 0o757)
    assert not list(jit.user_cache_folders())


RACE = """
import multiprocessing, os
import numpy as np
from radar_qc_trial.kernels import first

def compile_for(dtype, delay):
    def replace(source, target, replace=os.replace):
        together.wait()
        if delay[target.endswith(".nbc")]:
            turn.acquire()
        replace(source, target)
        if not delay[target.endswith(".nbc")]:
            turn.release()
    os.replace = replace
    first(np.ones(2, dtype))

fork = multiprocessing.get_context("fork")
together, turn = fork.Barrier(2), fork.Semaphore(0)
jobs = [fork.Process(target=compile_for, args=args) for args in [("f4", (True, False)), ("f8", (False, True))]]
[job.start() for job in jobs], [job.join() for job in jobs]
print(first(np.ones(2, "f4")), first(np.ones(2, "f8")), len(first.stats.cache_misses))
"""


def test_two_processes_that_compile_a_kernel_for_different_types_do_not_mix_up_their_code(tmp_path):
    """One is the last to write any index, and the other the last to write its code."""
    (package := tmp_path / "radar_qc_trial").mkdir()
    (package / "kernels.py").write_text("from radar_qc_models.jit import kernel\n@kernel\ndef first(a): return a[0]")
    said = subprocess.check_output([sys.executable, "-Bc", RACE], cwd=tmp_path, text=True)
    assert said.split() == ["1.0", "1.0", "0"]
