#!/usr/bin/env bash
# Three throw-away nodes of kafka.sh. Every topic has three replicas, and a write needs two.
#
#   kafka-cluster.sh start DIR       start the nodes that are down, with their data in DIR; print the seeds
#   kafka-cluster.sh kill DIR NODE   stop node 1, 2 or 3 with SIGKILL
#   kafka-cluster.sh stop DIR        stop them all; DIR is kept, and another start reuses the data and ports
#   kafka-cluster.sh variable        print the name of the variable that takes the seeds
#
# KAFKA_EXTRA adds lines to each server.properties.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

# node_properties NODE PORTS... prints the lines that override those of a single node. The
# ports are three for clients, then three for controllers. A dead node is replaced after 4 s.
node_properties() {
	local node=$1 ports=("${@:2}")
	cat <<-CONF
		node.id=$node
		controller.quorum.voters=1@127.0.0.1:${ports[3]},2@127.0.0.1:${ports[4]},3@127.0.0.1:${ports[5]}
		listeners=PLAINTEXT://127.0.0.1:${ports[node - 1]},CONTROLLER://127.0.0.1:${ports[node + 2]}
		default.replication.factor=3
		min.insync.replicas=2
		offsets.topic.replication.factor=3
		transaction.state.log.replication.factor=3
		transaction.state.log.min.isr=2
		broker.heartbeat.interval.ms=500
		broker.session.timeout.ms=4000
		log.cleaner.dedupe.buffer.size=16777216
		${KAFKA_EXTRA:-}
	CONF
}

start() {
	local dir=$1 ports=() starting=() node pid failed=0
	if [[ ! -s $dir/ports ]]; then
		for _ in {1..6}; do ports+=("$(free_port "${ports[@]}")"); done
		echo "${ports[*]}" >"$dir/ports"
	fi
	read -ra ports <"$dir/ports"

	# Side by side, since none is ready without a quorum. The optimising compiler would
	# cost short-lived nodes more time than it saves.
	for node in 1 2 3; do
		[[ -s $dir/$node/kafka.pid ]] && continue
		KAFKA_PORT=${ports[node - 1]} KAFKA_EXTRA=$(node_properties "$node" "${ports[@]}") \
			KAFKA_JVM='-Xms256m -Xmx512m -XX:TieredStopAtLevel=1' "$(dirname "$0")/kafka.sh" start "$dir/$node" >/dev/null &
		starting+=($!)
	done
	for pid in "${starting[@]}"; do wait "$pid" || failed=1; done
	if ((failed)); then
		kill_nodes "$dir" 1 2 3
		die "a node did not start"
	fi
	echo "127.0.0.1:${ports[0]},127.0.0.1:${ports[1]},127.0.0.1:${ports[2]}"
}

# kill_nodes DIR NODE... also serves to stop: asked politely, the last node would wait for a quorum.
kill_nodes() {
	local node
	for node in "${@:2}"; do
		[[ -s $1/$node/kafka.pid ]] || continue
		kill -KILL "$(<"$1/$node/kafka.pid")" 2>/dev/null || true
		stop_spawned "$1/$node"
	done
}

case ${1:-}:${2:+DIR} in
kill:DIR) kill_nodes "$2" "${3:?name the node: 1, 2 or 3}" ;;
stop:DIR) kill_nodes "$2" 1 2 3 ;;
*) broker_main KAFKA_BROKERS "$@" ;;
esac
