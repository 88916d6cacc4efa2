#!/bin/sh
# Run Apache Kafka on loopback, in the foreground, for trials and tests. Needs Java 17+ and Maven.
#
#     local-kafka.sh [--brokers N] DATA_FOLDER [PORT [CONTROLLER_PORT [PROPERTY=VALUE...]]]
#
# Each further broker has both ports 10 higher. Broker I keeps its files, and its process id in "pid", in DATA_FOLDER/I;
# --only I starts that one alone. Started again on the same folder, Kafka keeps its topics.
set -eu

script=$(cd "$(dirname "$0")" && pwd)/$(basename "$0")
brokers=1 only=
while [ $# -ge 2 ]; do
    case $1 in
    --brokers) brokers=$2 ;;
    --only) only=$2 ;;
    *) break ;;
    esac
    shift 2
done
case ${1:--}/$brokers in
-* | */*[!0-9] | */0) sed -n '2,7s/^# \{0,1\}//p' "$0" >&2 && exit 2 ;;
esac
mkdir -p "$1"
data=$(cd "$1" && pwd)
port=${2:-9092}
controller_port=${3:-$((port + 1))}
shift $(($# < 3 ? $# : 3))

need() {
    command -v "$1" >/dev/null || { echo "local-kafka.sh: $1 is missing; install Java 17+ and Maven" >&2; exit 1; }
}

need java
pom=$(dirname "$script")/pom.xml
jars=${XDG_CACHE_HOME:-$HOME/.cache}/radar-qc/kafka-$(cksum <"$pom" | cut -d' ' -f1)
if [ ! -d "$jars/libs" ]; then
    need mvn
    mvn --batch-mode --quiet --file "$pom" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$jars/$$/libs" >&2
    mv "$jars/$$/libs" "$jars" || [ -d "$jars/libs" ] # another start may have been quicker
    rm -rf "${jars:?}/$$"
fi

if [ "$brokers" -gt 1 ] && [ -z "$only" ]; then
    started=
    # shellcheck disable=SC2086 # a list of ids
    trap 'kill -9 $started 2>/dev/null; wait; exit 0' INT TERM # the last of a quorum cannot stop in good order
    for node in $(seq "$brokers"); do
        "$script" --brokers "$brokers" --only "$node" "$data" "$port" "$controller_port" "$@" &
        started="$started $!"
    done
    wait
    exit
fi

node=${only:-1}
if [ "$brokers" -gt 1 ]; then
    data=$data/$node
    quorum=controller.quorum.voters=$(for each in $(seq "$brokers"); do
        echo "$each@127.0.0.1:$((controller_port + 10 * (each - 1)))"
    done | paste -sd, -)
    standalone=
else
    quorum=controller.quorum.bootstrap.servers=127.0.0.1:$controller_port
    standalone=--standalone
fi
port=$((port + 10 * (node - 1)))
controller_port=$((controller_port + 10 * (node - 1)))
replicas=$((brokers < 3 ? brokers : 3))
in_sync=$((brokers < 3 ? 1 : 2))

mkdir -p "$data"
cat >"$data/server.properties" <<PROPERTIES
node.id=$node
process.roles=broker,controller
log.dirs=$data/logs
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller_port
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
$quorum
offsets.topic.replication.factor=$replicas
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=$replicas
transaction.state.log.min.isr=$in_sync
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
auto.create.topics.enable=false
PROPERTIES
printf '%s\n' "$@" >>"$data/server.properties"

set -- java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/libs/*"
if [ ! -f "$data/logs/meta.properties" ]; then
    "$@" kafka.tools.StorageTool format $standalone --cluster-id radar-qc-local-clusterA --config "$data/server.properties"
fi
echo "Kafka is starting on 127.0.0.1:$port"
echo $$ >"$data/pid"
exec "$@" kafka.Kafka "$data/server.properties"
