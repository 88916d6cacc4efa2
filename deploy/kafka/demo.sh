#!/bin/sh
# Run the demo through a Kafka of its own, on loopback. The argument is the folder that holds python and radar-qc.
set -eu

bin=$1
data=$(mktemp -d)
ports=$("$bin/python" -c 'import socket
print(*[one.getsockname()[1] for one in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]])')
port=${ports% *}

"$(dirname "$0")/local-kafka.sh" "$data" "$port" "${ports#* }" >"$data/log" 2>&1 &
broker=$! demo=
trap 'kill -9 "$broker" $demo 2>/dev/null || true; wait; rm -rf "$data"' EXIT
trap 'exit 130' INT TERM

echo "Starting Kafka on 127.0.0.1:$port; the first start fetches it."
until "$bin/python" -c "import socket; socket.create_connection(('127.0.0.1', $port))" 2>/dev/null; do
    kill -0 "$broker" 2>/dev/null || { cat "$data/log" >&2; exit 1; }
    sleep 1
done
"$bin/radar-qc" demo --kafka "127.0.0.1:$port" &
demo=$!
while kill -0 "$demo" 2>/dev/null; do # a service would wait for its broker to come back
    kill -0 "$broker" 2>/dev/null || { echo "Kafka has stopped." >&2; exit 1; }
    sleep 1
done
wait "$demo"
