"""A real Kafka broker and a real S3 server, on loopback."""

import json
import random
import signal
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path

from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.kafka.cluster import Cluster
from support.processes import wait_for

LOCAL_KAFKA = Path(__file__).parents[2] / "deploy" / "kafka" / "local-kafka.sh"
USER, PASSWORD = "radar", "correct-horse-battery"
LIMITED_USER = "limited"  # has only the rights that a test grants


def free_ports(count):
    """Below the range that clients draw from, so that a server finds its port still free when it restarts."""
    ports = set()
    while len(ports) < count:
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", port := random.SystemRandom().randint(10000, 32000))),
        ):
            ports.add(port)
    return list(ports)


class Server:
    def __init__(self, folder, command, port):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self._command, self._port, self._process = folder, [str(word) for word in command], port, None

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, cwd=self.folder)
        wait_for(self._is_listening, 600)
        return self

    def send(self, number):
        self._process.send_signal(number)

    def close(self, number=signal.SIGKILL):
        self.send(number)
        self._process.wait()

    def _is_listening(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()[-3000:]
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)):
            return True


class Broker(Server):
    """Its limits on size are the stock ones. It compacts, and ends stale transactions, sooner than usual."""

    def __init__(self, folder):
        port, controller, tls, sasl = free_ports(4)
        self.address, self.tls_address, self.sasl_address = (f"127.0.0.1:{one}" for one in (port, tls, sasl))
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        listeners = {"PLAINTEXT": port, "CONTROLLER": controller, "SSL": tls, "SASL_SSL": sasl}
        login = "listener.name.sasl_ssl.{}.sasl.jaas.config=org.apache.kafka.common.security.{}LoginModule required{};"
        properties = [
            "listeners=" + ",".join(f"{name}://127.0.0.1:{one}" for name, one in listeners.items()),
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={folder / 'both.pem'}",
            "ssl.truststore.type=PEM",
            f"ssl.truststore.location={self.certificate}",
            "listener.name.ssl.ssl.client.auth=required",
            "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
            login.format("plain", "plain.Plain", f' user_{USER}="{PASSWORD}" user_{LIMITED_USER}="{PASSWORD}"'),
            login.format("scram-sha-512", "scram.Scram", ""),
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            f"super.users=User:ANONYMOUS;User:CN=localhost;User:{USER}",
            "log.cleaner.backoff.ms=200",
            "log.cleaner.dedupe.buffer.size=4000000",
            "transaction.abort.timed.out.transaction.cleanup.interval.ms=300",
            "broker.session.timeout.ms=2000",
            "broker.heartbeat.interval.ms=300",
        ]
        super().__init__(folder, [LOCAL_KAFKA, folder, port, controller, *properties], port)
        request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
        files = "-keyout", self.key, "-out", self.certificate
        subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
        (folder / "both.pem").write_text(self.key.read_text() + self.certificate.read_text())

    def admin(self):
        return closing(Cluster(ServiceSettings(kafka=self.address)).admin())


class S3(Server):
    """SeaweedFS. Clients get its address and keys from `variables`, and look nowhere else."""

    def __init__(self, folder):
        names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        flags = "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=500"
        flags += " -volume.max=30 -volume.minFreeSpace=10MiB -master.raftHashicorp -s3 -s3.port.iceberg=0"
        flags += " -dir=. -s3.config=s3.json -s3.localSocket=s3.sock -filer.localSocket=filer.sock"
        command = ["weed", "server", *flags.split(), *(f"{name}={port}" for name, port in ports.items())]
        super().__init__(folder, command, ports["-s3.port"])
        identity = {"name": USER, "credentials": [{"accessKey": USER, "secretKey": PASSWORD}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['-s3.port']}",
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "none"),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
