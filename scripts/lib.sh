# shellcheck shell=bash
# The plumbing that the scripts share: tools, ports, processes and Maven. Source it.

# Downloads outlive the checkout, so that a second clone starts at once.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hearken

say() { echo "${0##*/}: $*" >&2; }
die() { say "$@"; exit 1; }

# need COMMAND PACKAGE installs the Debian package if the command is missing.
need() {
	command -v "$1" >/dev/null && return
	if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
		die "$1 is missing: install it (on Debian or Ubuntu, apt-get install $2)"
	fi
	say "installing $2"
	{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$2"; } >&2 ||
		die "$1 is missing, and apt-get could not install $2"
}

# need_java VERSION is need for that version of Java or a later one.
need_java() {
	need java default-jdk-headless
	[[ $(java -version 2>&1) =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= $1)) ||
		die "the java on PATH is too old: install Java $1 or later"
}

# in_turn COMMAND... keeps brokers that start side by side from sharing Maven's
# repository, which is not safe for that.
in_turn() {
	if command -v flock >/dev/null; then flock "$cache/install.lock" "$@"; else "$@"; fi
}

# maven_xml GROUP:ARTIFACT:VERSION prints the coordinates as a POM has them.
maven_xml() {
	local group artifact version
	IFS=: read -r group artifact version <<<"$1"
	echo "<groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version>"
}

# maven_fetch DIR GROUP:ARTIFACT:VERSION... puts the artifacts and their dependencies
# in DIR/lib, unless that exists. maven_bom may name a POM that decides the dependencies' versions.
maven_fetch() {
	local home=$1 work coordinates
	shift
	[[ -d $home/lib ]] && return
	need mvn maven
	say "fetching $1 into $home"
	mkdir -p "$home"
	work=$(mktemp -d "$home/fetch.XXXXXX")
	{
		echo '<project><modelVersion>4.0.0</modelVersion>'
		echo '<groupId>local</groupId><artifactId>broker</artifactId><version>0</version>'
		if [[ ${maven_bom:-} ]]; then
			echo "<dependencyManagement><dependencies><dependency>$(maven_xml "$maven_bom")"
			echo '<type>pom</type><scope>import</scope></dependency></dependencies></dependencyManagement>'
		fi
		echo '<dependencies>'
		for coordinates; do echo "<dependency>$(maven_xml "$coordinates")</dependency>"; done
		echo '</dependencies></project>'
	} >"$work/pom.xml"
	# lib appears whole or not at all, so an interrupted fetch is never taken for an install.
	if in_turn mvn -q -B -f "$work/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
		-DincludeScope=runtime -DoutputDirectory="$work/lib" >&2; then
		[[ -d $home/lib ]] || mv "$work/lib" "$home/lib"
	fi
	rm -rf "$work"
	[[ -d $home/lib ]] || die "Maven could not fetch $*"
}

# listening HOST PORT succeeds if something accepts connections there.
listening() { (exec 3<>"/dev/tcp/$1/$2") 2>/dev/null; }

# free_port [TAKEN...] prints an unused loopback port. It is below the ephemeral
# range, where an outgoing connection could take it before the broker binds.
free_port() {
	local port
	for _ in {1..100}; do
		port=$((20000 + RANDOM % 12000))
		if [[ " $* " != *" $port "* ]] && ! listening 127.0.0.1 "$port"; then
			echo "$port"
			return
		fi
	done
	die "found no free port"
}

# alive PID counts a zombie as gone: some containers have no init to reap it.
alive() {
	local state
	state=$(ps -o stat= -p "$1" 2>/dev/null) && [[ $state != *Z* ]]
}

# spawn NAME COMMAND... runs a server in the background, with NAME.pid and NAME.log.
spawn() {
	local name=$1
	shift
	: >"$name.log" # now, or await could read the last start's log
	"$@" >>"$name.log" 2>&1 </dev/null &
	echo $! >"$name.pid"
}

# await NAME COMMAND... waits until the command says that the spawned server is ready.
await() {
	local name=$1 deadline=$((SECONDS + 120))
	shift
	until "$@"; do
		if ! alive "$(<"$name.pid")" || ((SECONDS > deadline)); then
			tail -n 40 "$name.log" >&2
			die "${name##*/} did not start; the end of its log is above"
		fi
		sleep 0.2
	done
}

# stop_spawned DIR stops the servers whose pid files are in DIR.
stop_spawned() {
	local file pid deadline
	for file in "$1"/*.pid; do
		[[ -s $file ]] || continue
		pid=$(<"$file") deadline=$((SECONDS + 30))
		kill "$pid" 2>/dev/null || true
		while alive "$pid" && ((SECONDS < deadline)); do sleep 0.1; done
		if alive "$pid"; then kill -KILL "$pid"; fi
		rm -f "$file"
	done
}

# broker_main VARIABLE ARGS... is the command line of a script in brokers/. The script
# defines `start DIR`, which spawns the broker in DIR and prints its address, and
# VARIABLE is where tests look for that address. Several of each are separated by spaces.
broker_main() {
	local variable=$1 dir=${3:-}
	case ${2:-}:${dir:+DIR} in
	variable:) echo "$variable" ;;
	start:DIR)
		need ps procps
		mkdir -p "$dir"
		dir=$(cd "$dir" && pwd)
		# shellcheck disable=SC2064 # dir is out of scope when the trap runs
		trap "stop_spawned $(printf %q "$dir")" EXIT
		start "$dir"
		trap - EXIT
		;;
	stop:DIR) stop_spawned "$dir" ;;
	*) die "usage: $0 start DIR | stop DIR | variable" ;;
	esac
}
