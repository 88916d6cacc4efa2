import shutil
from contextlib import closing

import pytest

from support.kafka_site import KafkaSite
from support.servers import S3, Broker


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not on the PATH")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    need("java", "mvn", "openssl")
    with closing(Broker(tmp_path_factory.mktemp("kafka")).start()) as broker:
        yield broker


@pytest.fixture
def s3(tmp_path, monkeypatch):
    need("weed")
    with closing(S3(tmp_path / "s3").start()) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def site(broker, tmp_path, commands):
    with closing(KafkaSite(broker.address, tmp_path / "store", commands)) as site:
        yield site
