"""A deployment whose login has the rights that the manual lists, and no others."""

import os
import re
import time
from pathlib import Path

from kafka.admin import ACL, ACLOperation, ACLPermissionType, ACLResourcePatternType, ResourcePattern, ResourceType

from support.feeds import contents, radar_id, undisturbed, write_scans
from support.servers import LIMITED_USER, PASSWORD

MANUAL = Path(__file__).parents[3] / "docs" / "kafka.md"
MARKER_BYTES = 78


def listed_rights(prefix):
    table = MANUAL.read_text().split("## Rights")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\w+) \| `(.*?)`(.*?) \| (.*?) \|", table, re.MULTILINE)
    for resource, name, manner, operations in rows:
        kind = ACLResourcePatternType.PREFIXED if "prefix" in manner else ACLResourcePatternType.LITERAL
        resource_type = ResourceType[resource.replace("Id", "_id").upper()]
        pattern = ResourcePattern(resource_type, name.replace("radar-qc", prefix), kind)
        for operation in operations.upper().split(", "):
            yield ACL(f"User:{LIMITED_USER}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)


def test_every_command_works_and_a_hanging_transaction_is_ended_with_the_listed_rights(site, broker, tmp_path):
    site.variables |= {
        "RADAR_QC_KAFKA": broker.sasl_address,
        "RADAR_QC_SECURITY_PROTOCOL": "SASL_SSL",
        "RADAR_QC_SSL_CAFILE": broker.certificate,
        "RADAR_QC_SASL_MECHANISM": "PLAIN",
        "RADAR_QC_SASL_USERNAME": LIMITED_USER,
        "RADAR_QC_SASL_PASSWORD": PASSWORD,
    }
    assert "rights" in site.operate("radars", status=2)
    with broker.admin() as admin:
        assert not admin.create_acls([*listed_rights(site.service.topics), *listed_rights("new")])["failed"]
    time.sleep(0.5)  # for the broker to hear of them
    assert "created" in site.operate("topics", "--topics", "new", "--partitions", 1)

    worker = site.serve()
    site.operate("publish", *write_scans(tmp_path / "in", (0,), range(2)))
    site.wait_for(2)
    site.operate("subscribe", "--out", tmp_path / "out", "--once")
    assert contents(tmp_path / "out") == undisturbed((0,), 2)[0]
    for command in "radars", "versions", "dead-letters", "prune", "freeze", "freeze --off", "actions":
        site.operate(*command.split())
    assert "no volume of that period" in site.operate("label", "dry", "--at", "2024-05-01 20:05", status=1)
    site.operate("backup", "--out", tmp_path / "backup")
    site.start("dashboard", "--port", 0).wait_to_say("ready")
    assert worker.stop() == 0

    broker.close()  # and lose a commit marker, as a crash can
    (log,) = (broker.folder / "logs" / f"{site.cluster.state}-{site.cluster.partition_of(radar_id(0))}").glob("*.log")
    os.truncate(log, log.stat().st_size - MARKER_BYTES)
    broker.start()
    site.serve().wait_to_say("is now committed")
    site.publish((0,), [2])
    site.wait_for(3)
    assert site.outcome() == undisturbed((0,), 3)
