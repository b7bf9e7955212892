# shellcheck shell=bash
# Coordinators and their members in the sandbox. Needs sandbox.sh.
# shellcheck disable=SC2154 # create_sandbox sets $sandbox

# make_coordinator NAME: runs the manual's own statements on a running server.
make_coordinator() {
	sql "$1" -c 'CREATE DATABASE idgen'
	sed -n '/^CREATE EXTENSION idgen;/,${/^`/q;p;}' "$sandbox/idgen/docs/several-servers.md" |
		sql "$1" -d idgen
}

# coordinator_setting NAME: the line that makes a server a member of its fleet.
coordinator_setting() {
	echo "idgen.coordinator = 'host=$sandbox/$1 dbname=idgen user=idgen_keeper'"
}

# start_clones SETTINGS NAME...: servers that are copies of one data directory.
start_clones() {
	local name
	create_server "$2"
	echo "$1" >>"$sandbox/$2/postgresql.conf"
	for name in "${@:3}"; do
		as_server_user cp -Rp "$sandbox/$2" "$sandbox/$name"
	done
	for name in "${@:2}"; do
		start "$name"
		sql "$name" -c 'CREATE EXTENSION idgen'
	done
}
