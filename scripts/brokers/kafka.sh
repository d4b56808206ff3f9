#!/usr/bin/env bash
# A throw-away Apache Kafka in KRaft mode, from Maven artifacts, on 127.0.0.1 only.
#
#   kafka.sh start DIR   install if need be, start with its data in DIR, print host:port
#   kafka.sh stop DIR    stop it; DIR is kept, and another start reuses the data
#   kafka.sh variable    print the name of the variable that takes the address
#
# KAFKA_VERSION picks the release, KAFKA_PORT fixes the port, KAFKA_EXTRA adds lines to
# server.properties, and KAFKA_JVM replaces the options that size the JVM.
#
# KAFKA_KEYSTORE makes it secure: TLS with that PEM file's key and certificate, SCRAM-SHA-512,
# and nothing allowed without an ACL but to the user "admin", whose password is KAFKA_PASSWORD.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

# secure_properties PORT CONTROLLER prints the lines that override the plain ones. The
# node talks to itself in plain text, as ANONYMOUS, on ports that clients are not told of.
secure_properties() {
	local internal
	internal=$(free_port "$1" "$2")
	cat <<-CONF
		listeners=SASL_SSL://127.0.0.1:$1,CONTROLLER://127.0.0.1:$2,PLAINTEXT://127.0.0.1:$internal
		advertised.listeners=SASL_SSL://127.0.0.1:$1,PLAINTEXT://127.0.0.1:$internal
		listener.security.protocol.map=SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
		ssl.keystore.type=PEM
		ssl.keystore.location=$KAFKA_KEYSTORE
		sasl.enabled.mechanisms=SCRAM-SHA-512
		listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
		authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
		super.users=User:admin;User:ANONYMOUS
	CONF
}

start() {
	local dir=$1 version=${KAFKA_VERSION:-4.4.0} port controller secure='' format=(format -t AAAAAAAAAAAAAAAAAAAAAg)
	local home=$cache/kafka/$version
	need_java 17
	maven_fetch "$home" "org.apache.kafka:kafka_2.13:$version" \
		org.slf4j:slf4j-api:2.0.17 org.slf4j:slf4j-simple:2.0.17
	port=${KAFKA_PORT:-$(free_port)}
	controller=$(free_port "$port")
	if [[ ${KAFKA_KEYSTORE:-} ]]; then
		secure=$(secure_properties "$port" "$controller")
		format+=(--add-scram "SCRAM-SHA-512=[name=admin,password=${KAFKA_PASSWORD:?KAFKA_KEYSTORE needs it}]")
	fi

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
		$secure
		${KAFKA_EXTRA:-}
	CONF

	local java=(java -cp "$home/lib/*" -XX:+UseSerialGC) sizing
	read -ra sizing <<<"${KAFKA_JVM:--Xms1g -Xmx1g}"
	[[ -d $dir/data ]] || "${java[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn \
		kafka.tools.StorageTool "${format[@]}" -c "$dir/server.properties" >/dev/null
	spawn "$dir/kafka" "${java[@]}" "${sizing[@]}" kafka.Kafka "$dir/server.properties"
	await "$dir/kafka" grep -qs 'Kafka Server started' "$dir/kafka.log"
	echo "127.0.0.1:$port"
}

broker_main KAFKA_BROKERS "$@"
