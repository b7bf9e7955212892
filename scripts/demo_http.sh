# shellcheck shell=bash
# The part of scripts/demo for --http. Needs service.sh.
# shellcheck disable=SC2154 # start_listener sets $listener_url and $listener_log

# show_curl PATH [OPTION...]: prints the command and its output, which stays in $answer.
show_curl() {
	local shown=$listener_url$1
	[[ $shown != *'?'* ]] || shown="'$shown'"
	answer=$(curl --silent --show-error --fail --noproxy '*' "${@:2}" "$listener_url$1")
	printf '\n   $ curl %s\n' "${2:+$2 "'$3' "}$shown"
	indent <<<"$answer"
}

show_http() {
	local answer

	echo "1. A role without superuser rights creates the extension, and starts the service:"
	start_server
	become_owner
	psql -X -q -c 'CREATE EXTENSION idgen'
	start_listener pg_idgen serve -d app --listen 127.0.0.1:0
	await_log 'issuing Snowflakes'
	printf '\n   $ pg_idgen serve -d app --listen 127.0.0.1:0\n'
	tail -n +2 "$listener_log" | indent

	printf '\n2. Any HTTP client gets IDs, and can have one read:\n'
	show_curl /api/v1/new
	show_curl "/api/v1/ids/$(cut -d'"' -f4 <<<"$answer")"
	show_curl '/api/v1/new?type=uuid7&count=2' -H 'Accept: text/plain'

	printf '\n3. No request waits for the database. It has now been stopped:\n'
	stop server
	show_curl '/api/v1/new?count=2'
}
