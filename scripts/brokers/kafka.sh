#!/usr/bin/env bash
# A throw-away Apache Kafka in KRaft mode, from Maven artifacts, on 127.0.0.1 only.
#
#   kafka.sh start DIR   install if need be, start with its data in DIR, print host:port
#   kafka.sh stop DIR    stop it; DIR is kept, and another start reuses the data
#   kafka.sh variable    print the name of the variable that takes the address
#
# KAFKA_VERSION picks the release, KAFKA_PORT fixes the port, and KAFKA_EXTRA adds
# lines to server.properties.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

start() {
	local dir=$1 version=${KAFKA_VERSION:-4.4.0} port controller
	local home=$cache/kafka/$version
	need_java 17
	maven_fetch "$home" "org.apache.kafka:kafka_2.13:$version" \
		org.slf4j:slf4j-api:2.0.17 org.slf4j:slf4j-simple:2.0.17
	port=${KAFKA_PORT:-$(free_port)}
	controller=$(free_port "$port")

	# Auto-creation is off, as on production clusters. The low session and heartbeat
	# floors let tests lose a member in seconds.
	cat >"$dir/server.properties" <<-CONF
		process.roles=broker,controller
		node.id=1
		controller.quorum.voters=1@127.0.0.1:$controller
		listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
		advertised.listeners=PLAINTEXT://127.0.0.1:$port
		controller.listener.names=CONTROLLER
		log.dirs=$dir/data
		auto.create.topics.enable=false
		offsets.topic.replication.factor=1
		offsets.topic.num.partitions=4
		transaction.state.log.replication.factor=1
		transaction.state.log.min.isr=1
		transaction.state.log.num.partitions=4
		share.coordinator.state.topic.replication.factor=1
		share.coordinator.state.topic.min.isr=1
		group.initial.rebalance.delay.ms=0
		group.min.session.timeout.ms=1000
		group.consumer.min.heartbeat.interval.ms=500
		group.consumer.heartbeat.interval.ms=500
		${KAFKA_EXTRA:-}
	CONF

	local java=(java -cp "$home/lib/*" -XX:+UseSerialGC)
	[[ -d $dir/data ]] || "${java[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
		kafka.tools.StorageTool format -t AAAAAAAAAAAAAAAAAAAAAg -c "$dir/server.properties" >/dev/null
	spawn "$dir/kafka" "${java[@]}" -Xms1g -Xmx1g kafka.Kafka "$dir/server.properties"
	await "$dir/kafka" grep -qs 'Kafka Server started' "$dir/kafka.log"
	echo "127.0.0.1:$port"
}

broker_main KAFKA_BROKERS "$@"
