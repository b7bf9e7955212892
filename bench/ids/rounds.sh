# shellcheck shell=bash
# Servers for scripts/bench, and rounds in which the subjects take turns.
# shellcheck disable=SC2154 # scripts/bench sets $checkout, $sandbox, $quick and $part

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

value() {
	psql -X -q -At -F, -v ON_ERROR_STOP=1 "$@"
}

start_csv() {
	csv=$1
	echo part,setting,subject,round,measure,value >"$csv"
}

# record SETTING SUBJECT ROUND: reads lines of "measure,value".
record() {
	local line
	while IFS= read -r line; do
		printf '%s,"%s","%s",%s,%s\n' "$part" "$1" "$2" "$3" "$line"
	done >>"$csv"
}

# progress SETTING ROUND ROUNDS: one line that counts on a terminal; a log gets
# its start.
progress() {
	local line="$part${1:+, $1}"
	if [[ -t 2 ]]; then
		printf '\r%s: round %d of %d' "$line" "$2" "$3"
		(($2 < $3)) || echo
	elif (($2 == 1)); then
		printf '[%d:%02d] %s: %d round(s)\n' $((SECONDS / 60)) $((SECONDS % 60)) "$line" "$3"
	fi >&2
}

# interleave SETTING ROUNDS COMMAND SUBJECT...: runs "COMMAND SUBJECT" for each
# in each round. The order rotates and turns back, so that a slow moment or a
# neighbour's after-effects do not keep falling on the same one.
interleave() {
	local setting=$1 rounds=$2 command=$3 subjects=("${@:4}")
	local round turn subject count=${#subjects[@]}
	for ((round = 1; round <= rounds; round++)); do
		progress "$setting" "$round" "$rounds"
		for ((turn = 0; turn < count; turn++)); do
			subject=${subjects[(round / 2 + (round % 2 ? turn : count - 1 - turn)) % count]}
			"$command" "$subject" | record "$setting" "$subject" "$round"
		done
	done
}

# run_pgbench STATEMENT CLIENTS OPTION...: prints the statements per second.
run_pgbench() {
	local cores
	cores=$(getconf _NPROCESSORS_ONLN)
	echo "$1" >"$sandbox/statement.sql"
	pgbench -n -f "$sandbox/statement.sql" -c "$2" -j $(($2 < cores ? $2 : cores)) "${@:3}" |
		awk '$1 == "tps" { print $3; found = 1 } END { exit !found }'
}
