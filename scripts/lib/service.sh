# shellcheck shell=bash
# HTTP servers that end with the sandbox. Needs sandbox.sh.
# shellcheck disable=SC2154,SC2034 # create_sandbox sets $sandbox, and callers read $listener_url

# await_log PATTERN: in the messages of the last one that was started.
await_log() {
	local deadline=$((SECONDS + 60))
	until grep -q "$1" "$listener_log"; do
		((SECONDS < deadline)) || die "$(cat "$listener_log")"
		sleep 0.05
	done
}

# start_listener COMMAND...: one that logs "listening on URL". Sets $listener_url,
# $listener_pid and $listener_log.
start_listener() {
	listener_log=$(mktemp "$sandbox/listener.XXXXXX")

	# The shell that prints its process ID becomes the command.
	# shellcheck disable=SC2016
	(as_server_user sh -c 'echo $$ && exec "$@"' - "$@" >"$listener_log" 2>&1 &)
	await_log '^[0-9]'
	listener_pid=$(head -n 1 "$listener_log")
	sandbox_pids+=("$listener_pid")
	await_log 'listening on'
	listener_url=$(sed -n 's/.*listening on //p' "$listener_log")
}
