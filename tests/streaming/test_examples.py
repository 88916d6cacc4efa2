"""The messages and settings that the docs and deploy/ show are ones that the service takes."""

import re
import textwrap
from pathlib import Path

import pytest

from radar_qc.settings import Config
from radar_qc_streaming.core.messages import Notice, Order, Request, decode
from radar_qc_streaming.core.settings import ServiceSettings

ROOT = Path(__file__).parents[2]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_documented_messages_are_understood():
    assert [type(decode(text.encode(), Request)) for text in examples("kafka.md", "json")] == [Notice, Order]


@pytest.mark.parametrize(
    "text",
    [
        *examples("settings.md", "toml"),
        (ROOT / "deploy/systemd/radar-qc.toml").read_text(),
        textwrap.dedent((ROOT / "deploy/kubernetes/settings.yaml").read_text().split("radar-qc.toml: |\n")[1]),
    ],
    ids=["docs", "systemd", "kubernetes"],
)
def test_the_example_settings_name_a_feed(tmp_path, text):
    (tmp_path / "radar-qc.toml").write_text(text)
    service = Config.load(tmp_path / "radar-qc.toml").service(ServiceSettings)
    assert bool(service.watch and service.out and service.state) != bool(service.kafka and service.store)


def test_every_setting_is_documented():
    docs = "".join((ROOT / "docs" / page).read_text() for page in ("service.md", "kafka.md", "dashboard.md"))
    assert [name for name in ServiceSettings.__struct_fields__ if f"`{name}`" not in docs] == []
