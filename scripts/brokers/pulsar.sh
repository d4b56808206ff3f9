#!/usr/bin/env bash
# A throw-away Apache Pulsar standalone, from Maven artifacts, on 127.0.0.1 only.
#
#   pulsar.sh start DIR   install if need be, start with its data in DIR, print its URL and admin URL
#   pulsar.sh stop DIR    stop it; DIR is kept, and another start reuses the data and ports
#   pulsar.sh kill DIR    stop it with SIGKILL
#   pulsar.sh variable    print the names of the variables that take the URLs
#
# PULSAR_VERSION picks the release, and PULSAR_EXTRA adds lines to standalone.conf.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

# serving ADMIN_URL succeeds once the default namespace exists and a message can be written
# and read back. The ports open well before that.
serving() {
	local get=(curl -fs -m 20 -o /dev/null --noproxy '*')
	"${get[@]}" "$1/admin/v2/namespaces/public/default" && "${get[@]}" "$1/admin/v2/brokers/health"
}

start() {
	local dir=$1 version=${PULSAR_VERSION:-4.2.4} port admin bookie package opens=()
	local home=$cache/pulsar/$version
	need_java 17
	need curl curl
	# The parent pins the dependencies to the versions that Pulsar was released with.
	maven_bom=org.apache.pulsar:pulsar:$version maven_fetch "$home" "org.apache.pulsar:pulsar-broker:$version"
	if [[ ! -s $dir/ports ]]; then
		port=$(free_port)
		admin=$(free_port "$port")
		echo "$port $admin $(free_port "$port" "$admin")" >"$dir/ports"
	fi
	read -r port admin bookie <"$dir/ports"

	# Broker and bookie both read this file. The bookie binds every address unless listeningInterface
	# is set, and ignores --bookkeeper-port without allowEphemeralPorts. Its journal is not synced:
	# the page cache outlives a killed process. Retention and topic creation keep Pulsar's defaults.
	cat >"$dir/standalone.conf" <<-CONF
		clusterName=standalone
		bindAddress=127.0.0.1
		advertisedAddress=127.0.0.1
		brokerServicePort=$port
		webServicePort=$admin
		listeningInterface=lo
		allowLoopback=true
		allowEphemeralPorts=true
		brokerClient_dnsLookupBindAddress=127.0.0.1
		managedLedgerDefaultEnsembleSize=1
		managedLedgerDefaultWriteQuorum=1
		managedLedgerDefaultAckQuorum=1
		loadBalancerEnabled=false
		brokerShutdownTimeoutMs=5000
		journalSyncData=false
		journalMaxGroupWaitMSec=1
		diskUsageThreshold=0.999
		diskUsageWarnThreshold=0.99
		ledgerStorageClass=org.apache.bookkeeper.bookie.storage.ldb.DbLedgerStorage
		${PULSAR_EXTRA:-}
	CONF
	cat >"$dir/log4j2.properties" <<-'CONF'
		appender.out.type=Console
		appender.out.name=out
		appender.out.layout.type=PatternLayout
		appender.out.layout.pattern=%d{ISO8601} %p %c{1} %m%n
		rootLogger=WARN,out
	CONF

	for package in java.base/{java.io,java.lang,java.nio,java.util.zip,jdk.internal.misc,jdk.internal.platform,sun.net,sun.nio.ch} \
		java.management/sun.management jdk.management/com.sun.management.internal; do
		opens+=("--add-opens=$package=ALL-UNNAMED")
	done
	cd "$dir" # Pulsar puts some files under its working directory
	# The optimising compiler would cost a short-lived broker more time than it saves.
	spawn "$dir/pulsar" java -cp "$home/lib/*" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms512m -Xmx1g \
		-XX:MaxDirectMemorySize=1g "${opens[@]}" -Djava.net.preferIPv4Stack=true -Dio.netty.tryReflectionSetAccessible=true \
		-Dlog4j.configurationFile="$dir/log4j2.properties" org.apache.pulsar.PulsarStandaloneStarter \
		--config "$dir/standalone.conf" --metadata-dir "$dir/metadata" --bookkeeper-dir "$dir/bookkeeper" \
		--bookkeeper-port "$bookie" --no-functions-worker --no-stream-storage
	await "$dir/pulsar" serving "http://127.0.0.1:$admin"
	echo "pulsar://127.0.0.1:$port http://127.0.0.1:$admin"
}

case ${1:-}:${2:+DIR} in
kill:DIR)
	kill -KILL "$(<"$2/pulsar.pid")"
	stop_spawned "$2"
	;;
*) broker_main "PULSAR_URL PULSAR_ADMIN_URL" "$@" ;;
esac
