"""A Kafka deployment with topics and a store of its own."""

from contextlib import closing

from msgspec.structs import replace

from radar_qc_streaming.core.messages import Result, new_id
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.kafka.client import KafkaDeployment
from radar_qc_streaming.kafka.publisher import Publisher, store_input
from support import feeds
from support.processes import wait_for


class KafkaSite:
    def __init__(self, address, store, commands, partitions=2, replicas=1, quick=True):
        self.commands = commands
        self.service = ServiceSettings(kafka=address, store=str(store), topics=f"t{new_id()}")
        if quick:
            self.service = replace(self.service, session_seconds=2)
        self.deployment, self.publisher = KafkaDeployment(self.service), Publisher(self.service)
        self.cluster = self.deployment.cluster
        self.topics = self.cluster.create_topics(partitions, replicas)
        names = "kafka", "store", "topics", "session_seconds"
        self.variables = {f"RADAR_QC_{name.upper()}": getattr(self.service, name) for name in names}

    def close(self):
        self.commands.close()
        self.publisher.close()
        with closing(self.cluster.admin()) as admin:
            admin.delete_topics(self.topics)

    def start(self, *arguments, fault=None, **variables):
        return self.commands.start(*arguments, fault=fault, **self.variables | variables)

    def serve(self, *arguments, **options):
        return self.start("serve", *arguments, **options)

    def operate(self, *arguments, **options):
        return self.commands.run(*arguments, **self.variables | options)

    def notice(self, radar, index):
        name, data = feeds.scan_name(radar, index), feeds.scan(radar, index)
        return store_input(self.publisher.store, feeds.radar_id(radar), name, data)

    def publish(self, radars, indexes):
        for index in indexes:
            for radar in radars:
                self.publisher.send(self.notice(radar, index))

    def produce(self, value, partition=0, **record):
        """As another program would."""
        with closing(self.cluster.producer()) as producer:
            producer.send(self.cluster.volumes, value, partition=partition, **record).get()

    def events(self, kind=object):
        return feeds.events(self.deployment, kind)

    def wait_for(self, count, kind=Result):
        def enough():
            return len(events := self.events(kind)) >= count and events

        return wait_for(enough, explain=self.commands.outputs)

    def outcome(self):
        """Once the input has been worked off. No volume may have two results."""
        wait_for(lambda: not any(self.deployment.waiting().values()), explain=self.commands.outputs)
        results = self.events(Result)
        outputs = {result.name: self.deployment.read(result.output) for result in results}
        assert len(outputs) == len(results)
        return outputs, feeds.states(self.deployment)
