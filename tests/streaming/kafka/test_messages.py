"""Whatever a message holds, and whoever wrote it, the partition goes on and no volume is lost."""

import json
from contextlib import closing
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from radar_qc_streaming.core.messages import Blob, DeadLetter, encode
from radar_qc_streaming.kafka.publisher import store_input
from radar_qc_streaming.kafka.stores import MARKER
from support import feeds
from support.feeds import contents, radar_id, scan, scan_name, undisturbed
from support.folder_site import QUICK, FolderSite
from support.pages import Web
from support.processes import Fault, wait_for

CODECS = "gzip", "snappy", "lz4", "zstd"


def produce(site, *records, **options):
    """In one batch, to the partition of radar 0."""
    with closing(site.cluster.producer(linger_ms=200, batch_size=10**6, max_request_size=10**8, **options)) as producer:
        partition = site.cluster.partition_of(radar_id(0))
        for future in [producer.send(site.cluster.volumes, partition=partition, **record) for record in records]:
            future.get()


def test_every_codec_is_read(site):
    for index, codec in enumerate(CODECS):
        produce(
            site, {"value": scan(0, index), "headers": [("name", scan_name(0, index).encode())]}, compression_type=codec
        )
    site.serve()
    assert site.outcome() == undisturbed((0,), len(CODECS))


class NotUtf8(str):
    def encode(self, *_):
        return b"\xff" * len(self)


@dataclass
class SmallBatches:
    def plant(self):
        from radar_qc_streaming.kafka import patches

        patches.MAX_BATCH_BYTES = 5_000_000


def test_a_message_that_the_client_cannot_unpack_is_one_dead_letter(site):
    notices = [{"value": encode(site.notice(0, index))} for index in range(3)]
    produce(site, notices[0], {"value": b"x", "headers": [(NotUtf8("key"), b"")]}, notices[1])
    produce(site, {"value": bytes(8_000_000)}, compression_type="zstd")
    produce(site, notices[2])
    site.serve(fault=SmallBatches())
    assert site.outcome() == undisturbed((0,), 3)
    header, bomb = site.events(DeadLetter)
    assert "utf-8" in header.cause
    assert "once decompressed" in bomb.cause


def test_a_fault_of_ours_on_one_message_is_a_dead_letter_that_can_be_dismissed(site):
    site.publish((0,), [0, 0, 1])
    site.serve(fault=Fault(("radar_qc_streaming.core.worker:Worker.take",), signal=None))
    assert site.outcome() == undisturbed((0,), 2)
    assert "a planted fault" in site.operate("dead-letters")
    assert "dismissed" in site.operate("dismiss", "--all")
    assert not site.deployment.dead_letters()


def test_a_worker_is_not_healthy_while_work_waits_and_none_is_done(site, tmp_path):
    source = tmp_path / "source"
    web = Web(site.serve("--port", 0, RADAR_QC_SOURCES=source, RADAR_QC_STALL_SECONDS=1))
    wait_for(lambda: web.status("/readyz") == 200)
    site.publisher.send(replace(site.notice(0, 0), input=Blob.of((source / "a.uf").as_uri(), scan(0, 0))))
    wait_for(lambda: web.status("/healthz") == 503)
    feeds.write_scans(tmp_path / "staged", (0,), [0])[0].rename(tmp_path / "staged/a.uf")
    (tmp_path / "staged").rename(source)
    wait_for(lambda: web.status("/healthz") == 200)
    assert len(site.wait_for(1)) == 1


def test_a_damaged_file_is_settled_by_its_second_delivery_and_a_lost_one_is_a_dead_letter(site, tmp_path):
    site.publisher.send(store_input(site.publisher.store, None, scan_name(0, 0), b"damaged"))
    site.publisher.send(replace(site.notice(0, 1), lost="it was deleted"))
    worker = site.serve()
    site.wait_for(2, DeadLetter)
    worker.stop()
    site.publish((0,), [0])
    site.serve()
    site.wait_for(1)
    assert [(letter.cause, letter.input) for letter in site.deployment.dead_letters()] == [("it was deleted", None)]


@pytest.mark.parametrize("way", feeds.WANDERINGS)
@pytest.mark.parametrize("sender", ["ours", "another"])
def test_a_radar_whose_position_changes_is_one_radar(site, tmp_path, way, sender):
    again = FolderSite(tmp_path / "again", site.commands)
    for name, data in feeds.wandering(way, 5).items():
        again.drop(name, data)
        if sender == "another":
            site.produce(data, 0, headers=[("name", name.encode())])
    if sender == "ours":
        site.start("publish", "--watch", again.inbox, **QUICK)
    site.serve()
    site.wait_for(5)
    again.replay(again.inbox)
    assert site.outcome() == again.outcome()
    assert len(site.deployment.manifests()) == 1


@pytest.mark.parametrize("newer", ["message", "manifest"])
def test_a_worker_that_meets_a_newer_release_ends_and_leaves_the_volume_to_it(site, newer):
    worker = site.serve()
    site.publish((0,), [0])
    site.wait_for(1)
    partition = site.cluster.partition_of(radar_id(0))
    if newer == "message":
        site.publisher.store.write(MARKER, json.dumps({"topics": site.service.topics, "version": 99}).encode())
        site.produce(encode(site.notice(0, 1)).replace(b'"version":1', b'"version":2'), partition)
    else:
        worker.stop()
        manifest = encode(site.deployment.manifests()[radar_id(0)]).replace(b'"preset"', b'"novel":1,"preset"')
        with closing(site.cluster.producer()) as producer:
            producer.send(site.cluster.state, manifest, radar_id(0).encode(), partition=partition).get()
        site.publish((0,), [1])
        worker = site.serve()
    assert worker.wait() == 2
    assert "newer release" in worker.output
    assert len(site.events()) == 1
    assert site.deployment.waiting()[partition]


def test_a_subscriber_collects_the_output_of_a_newer_releases_result(site, tmp_path):
    output = site.publisher.store.put("outputs/a", b"cleaned")
    newer = {"type": "result", "version": 2, "name": "a.uf", "output": output}
    with closing(site.cluster.producer()) as producer:
        producer.send(site.cluster.results, encode(newer), partition=0).get()
    site.operate("subscribe", "--out", tmp_path / "out", "--once", status=1)
    assert contents(tmp_path / "out") == {"a.uf": b"cleaned"}
