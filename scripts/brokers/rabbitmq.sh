#!/usr/bin/env bash
# A throw-away RabbitMQ 4 node, from conda-forge, on loopback only.
#
#   rabbitmq.sh start DIR         install if need be, start with its data in DIR, print its URL
#   rabbitmq.sh stop DIR          stop it; DIR is kept, and another start reuses the data and port
#   rabbitmq.sh kill DIR          stop it with SIGKILL
#   rabbitmq.sh ctl DIR ARGS...   run rabbitmqctl on it
#   rabbitmq.sh variable          print the name of the variable that takes the URL
#
# AMQP_PORT fixes the port, and RABBITMQ_EXTRA adds lines to rabbitmq.conf.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

home=$cache/rabbitmq

install() {
	[[ -x $home/lib/rabbitmq/sbin/rabbitmq-server ]] && return
	command -v micromamba >/dev/null ||
		die "micromamba is missing, and RabbitMQ 4 is installed with it: put it on PATH (see https://mamba.readthedocs.io)"
	say "fetching rabbitmq-server into $home"
	# A conda prefix cannot be moved into place, so a failed one is removed instead.
	micromamba create -q -y -p "$home" --override-channels -c conda-forge 'rabbitmq-server>=4,<5' >&2 ||
		{ rm -rf "$home" && die "micromamba could not install rabbitmq-server"; }
}

# enter DIR points Erlang and RabbitMQ at the node in DIR, and away from any other.
enter() {
	local dir=$1
	# sbin, because the wrappers in bin change directory. HOME holds the Erlang cookie.
	export PATH=$home/lib/rabbitmq/sbin:$home/bin:$PATH HOME=$dir LC_ALL=C.UTF-8
	export ERL_EPMD_ADDRESS=127.0.0.1 ERL_CRASH_DUMP=$dir/erl_crash.dump
	# Without the interface, rabbitmqctl and the boot's probe node would listen on all of them.
	# Schedulers that spin while idle would starve the tests on a small machine.
	export ERL_FLAGS='-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none'
	export RABBITMQ_NODENAME=hearken@localhost RABBITMQ_PID_FILE=$dir/node.pid RABBITMQ_LOGS=-
	export RABBITMQ_CONF_ENV_FILE=$dir/rabbitmq-env.conf RABBITMQ_CONFIG_FILE=$dir/rabbitmq.conf
	export RABBITMQ_ADVANCED_CONFIG_FILE=$dir/advanced.config RABBITMQ_ENABLED_PLUGINS_FILE=$dir/enabled_plugins
	export RABBITMQ_MNESIA_BASE=$dir/data RABBITMQ_LOG_BASE=$dir/log
	read -r port RABBITMQ_DIST_PORT ERL_EPMD_PORT <"$dir/ports"
	export RABBITMQ_DIST_PORT ERL_EPMD_PORT
}

start() {
	local dir=$1 port distribution
	install
	if [[ ! -s $dir/ports ]]; then
		port=${AMQP_PORT:-$(free_port)}
		distribution=$(free_port "$port")
		echo "$port $distribution $(free_port "$port" "$distribution")" >"$dir/ports"
	fi
	enter "$dir"

	cat >"$dir/rabbitmq.conf" <<-CONF
		listeners.tcp.1 = 127.0.0.1:$port
		distribution.listener.interface = 127.0.0.1
		${RABBITMQ_EXTRA:-}
	CONF
	echo '[].' >"$dir/enabled_plugins"
	: >"$dir/rabbitmq-env.conf"

	# A port mapper of our own, in the foreground, so that it has a pid to stop.
	# Its name sorts last, so that it is stopped after the node.
	spawn "$dir/portmapper" epmd -address 127.0.0.1 -port "$ERL_EPMD_PORT"
	await "$dir/portmapper" listening 127.0.0.1 "$ERL_EPMD_PORT"
	spawn "$dir/launcher" rabbitmq-server
	await "$dir/launcher" listening 127.0.0.1 "$port"
	echo "amqp://guest:guest@127.0.0.1:$port/"
}

case ${1:-}:${2:+DIR} in
kill:DIR)
	kill -KILL "$(<"$2/node.pid")"
	stop_spawned "$2"
	;;
ctl:DIR)
	enter "$(cd "$2" && pwd)"
	exec rabbitmqctl "${@:3}"
	;;
*) broker_main AMQP_URL "$@" ;;
esac
