#!/bin/sh
# Run a one-node Apache Kafka on loopback, in the foreground, for trials and tests. Needs Java 17+ and Maven.
#
#     local-kafka.sh DATA_FOLDER [PORT [CONTROLLER_PORT [PROPERTY=VALUE...]]]
#
# Started again on the same folder, it keeps its topics. Limits on the size of a message are Kafka's own.
set -eu

[ $# -ge 1 ] || { sed -n '2,6s/^# \{0,1\}//p' "$0" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
data=$(cd "$1" && pwd)
port=${2:-9092}
controller_port=${3:-$((port + 1))}
shift $(($# < 3 ? $# : 3))

need() {
    command -v "$1" >/dev/null || { echo "local-kafka.sh: $1 is missing; install Java 17+ and Maven" >&2; exit 1; }
}

need java
jars=${XDG_CACHE_HOME:-$HOME/.cache}/radar-qc/kafka-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
if [ ! -d "$jars/libs" ]; then
    need mvn
    mvn --batch-mode --quiet --file "$here/pom.xml" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$jars/$$/libs" >&2
    mv "$jars/$$/libs" "$jars" || [ -d "$jars/libs" ] # another start may have been quicker
    rm -rf "${jars:?}/$$"
fi

cat >"$data/server.properties" <<PROPERTIES
node.id=1
process.roles=broker,controller
log.dirs=$data/logs
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.bootstrap.servers=127.0.0.1:$controller_port
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
auto.create.topics.enable=false
PROPERTIES
printf '%s\n' "$@" >>"$data/server.properties"

set -- java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/libs/*"
if [ ! -f "$data/logs/meta.properties" ]; then
    "$@" kafka.tools.StorageTool format --standalone --cluster-id radar-qc-local-clusterA --config "$data/server.properties"
fi
echo "Kafka is starting on 127.0.0.1:$port"
exec "$@" kafka.Kafka "$data/server.properties"
