# shellcheck shell=bash
# Rounds in which the subjects take turns, and the file of their figures.
# shellcheck disable=SC2154 # the caller sets $part

# rows_query SUBJECT ROWS
rows_query() {
	case $1 in
	*'n)') echo "SELECT count(id) FROM (SELECT ${1%n)}$2::bigint)) x (id)" ;;
	*) echo "SELECT count($1) FROM (SELECT generate_series(1, $2)) x" ;;
	esac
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
