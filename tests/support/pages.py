"""A service's HTTP side, as a script and as a browser see it. Nothing here leaves loopback."""

import gzip
import json
import re
import shutil
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from support.processes import wait_for

OFFLINE = (
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)


def renderers(command):
    tasks = Path(f"/proc/{command.pid}/task").glob("*/children")
    children = [int(pid) for task in tasks for pid in task.read_text().split()]
    return [pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


class Web:
    """The server of a command that has been started."""

    def __init__(self, command, token=None):
        command.wait_to_say("listening at")
        self.command, self.token = command, token
        self.port = int(re.search(r"listening at http://127.0.0.1:(\d+)/", command.output)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def request(self, path, body=None, **headers):
        """The answer, with its bytes as `.body`. A header given as None is left out."""
        usual = {"authorization": self.token and f"Bearer {self.token}", "content_type": "application/json"}
        headers = {name.replace("_", "-"): value for name, value in (usual | headers).items() if value}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request("GET" if body is None else "POST", path, data, headers)
            answer = connection.getresponse()
            answer.body = answer.read()
        return answer

    def status(self, path, body=None, **headers):
        return self.request(path, body, **headers).status

    def body(self, path, body=None):
        answer = self.request(path, body)
        assert answer.status in (200, 202), answer.body
        return answer.body

    def json(self, path, body=None):
        return json.loads(self.body(path, body))

    def sweep(self, path):
        """Its header, with an array for each plane."""
        line, _, data = gzip.decompress(self.body(path)).partition(b"\n")
        header = json.loads(line)
        planes = np.frombuffer(data, np.uint8).reshape(-1, header["rays"], header["gates"])
        return header | dict(zip(header["planes"], planes, strict=True))

    def network_when(self, condition):
        def check():
            return condition(network := self.json("/api/network")) and network

        return wait_for(check, explain=lambda: f"{self.json('/api/network')}\n{self.command.output}")

    def metric(self, name, **labels):
        """The values of the series that have these labels."""
        families = text_string_to_metric_families(self.body("/metrics").decode())
        samples = (sample for family in families for sample in family.samples if sample.name == f"radar_qc_{name}")
        return [sample.value for sample in samples if labels.items() <= sample.labels.items()]
