#!/usr/bin/env bash
# A throw-away Apache Qpid Broker-J, from Maven artifacts, on 127.0.0.1 only. It speaks
# AMQP 0-9-1 and keeps everything in memory.
#
#   qpid.sh start DIR   install if need be, start in DIR, print its URL
#   qpid.sh stop DIR    stop it
#   qpid.sh variable    print the name of the variable that takes the URL
#
# QPID_VERSION picks the release, and QPID_PORT fixes the port.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

start() {
	local dir=$1 version=${QPID_VERSION:-10.1.0} port
	local home=$cache/qpid/$version
	need_java 17
	maven_fetch "$home" "org.apache.qpid:qpid-broker-"{core,plugins-amqp-0-8-protocol,plugins-memory-store}":$version" \
		org.slf4j:slf4j-simple:2.0.17
	port=${QPID_PORT:-$(free_port)}

	# Qpid offers PLAIN only over TLS unless secureOnlyMechanisms is emptied.
	# The default alias is what makes the virtual host "/" resolve.
	cat >"$dir/config.json" <<-CONF
		{
		  "name": "qpid", "modelVersion": "9.0",
		  "authenticationproviders": [{
		    "name": "plain", "type": "Plain", "secureOnlyMechanisms": [],
		    "users": [{"name": "guest", "type": "managed", "password": "guest"}]
		  }],
		  "ports": [{
		    "name": "AMQP", "bindingAddress": "127.0.0.1", "port": $port,
		    "protocols": ["AMQP_0_9_1"], "authenticationProvider": "plain",
		    "virtualhostaliases": [{"name": "name", "type": "nameAlias"}, {"name": "default", "type": "defaultAlias"}]
		  }],
		  "virtualhostnodes": [{
		    "name": "default", "type": "Memory", "defaultVirtualHostNode": true,
		    "virtualHostInitialConfiguration": "{\"type\": \"Memory\"}"
		  }]
		}
	CONF

	# The core jar has no main class.
	cat >"$dir/Launch.java" <<-'JAVA'
		public class Launch {
		  public static void main(String[] args) throws Exception {
		    new org.apache.qpid.server.SystemLauncher().startup(java.util.Map.of(
		        "type", "Memory", "initialConfigurationLocation", args[0], "startupLoggedToSystemOut", true));
		  }
		}
	JAVA

	# Housekeeping is what releases held and expired messages.
	spawn "$dir/qpid" java -cp "$home/lib/*" -XX:+UseSerialGC -Xmx512m -XX:MaxDirectMemorySize=512m \
		-Djava.net.preferIPv4Stack=true -Dqpid.work_dir="$dir" -Dvirtualhost.housekeepingCheckPeriod=100 \
		"$dir/Launch.java" "$dir/config.json"
	await "$dir/qpid" grep -qs 'Qpid Broker Ready' "$dir/qpid.log"
	echo "amqp://guest:guest@127.0.0.1:$port/"
}

broker_main QPID_URL "$@"
