# shellcheck shell=bash
# The servers of scripts/bench, and how it calls them.
# shellcheck disable=SC2154 # scripts/bench sets $checkout, $sandbox and $quick

# size FULL QUICK: prints the one that applies.
size() {
	if [[ -z $quick ]]; then echo "$1"; else echo "$2"; fi
}

describe_processor() {
	local model
	model=$(sed -n '/^model name/{s/.*: //p;q;}' /proc/cpuinfo 2>/dev/null || true)
	echo "$(getconf _NPROCESSORS_ONLN) cores of ${model:-$(uname -m)}"
}

# A data directory that has the baselines, and has issued no ID.
create_template() {
	install_floor
	create_server template
	start template
	sql template -f "$checkout/bench/ids/baselines.sql"
	stop template
}

# new_server [SETTING...]: replaces the one that psql reaches by default.
new_server() {
	[[ ! -d $sandbox/server ]] || stop server
	rm -rf "$sandbox/server"
	as_server_user cp -Rp "$sandbox/template" "$sandbox/server"
	printf '%s\n' 'jit = off' "$@" >>"$sandbox/server/postgresql.conf"

	# Else the first flushes would pay for the copy.
	sync
	start server "-k $sandbox"
}
