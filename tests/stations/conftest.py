import sys
from types import SimpleNamespace

import pytest

from radar_qc import cli


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs radar-qc in this process and in tmp_path. Text is split at spaces; paths are kept whole."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        words = [word for part in arguments for word in (part.split() if isinstance(part, str) else [str(part)])]
        monkeypatch.setattr(sys, "argv", ["radar-qc", *words])
        with pytest.raises(SystemExit) as stopped:
            cli.run(cli.COMMANDS)
        said = capsys.readouterr()
        assert stopped.value.code == status, said.err
        return SimpleNamespace(out=said.out, err=said.err)

    return run
