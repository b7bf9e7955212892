# shellcheck shell=bash
# The part of scripts/demo for --fleet. Needs fleet.sh.
# shellcheck disable=SC2154 # create_sandbox sets $sandbox

servers=(server1 server2 server3)
client_pids=()

# A renewal fails within a quarter of this; the rest is slack for a slow machine.
LEASE_TTL=40s

# It also ends when the sandbox goes, so an interrupted demo leaves no client.
run_client() {
	while [[ -e $sandbox/drawing ]]; do
		echo 'SELECT snowflake_next() FROM generate_series(1, 1000);'
		sleep 0.05
	done | sql "$1" -v ON_ERROR_STOP=0 >"$sandbox/$1.ids" 2>"$sandbox/$1.errors"
}

start_clients() {
	local server
	touch "$sandbox/drawing"
	for server in "${servers[@]}"; do
		run_client "$server" &
		client_pids+=($!)
	done
}

stop_clients() {
	local pid
	rm "$sandbox/drawing"
	for pid in "${client_pids[@]}"; do
		wait "$pid" || die "A client has lost its server:" "$(cat "$sandbox"/*.errors)"
	done
}

status() {
	sql "$1" -c "SELECT $2 FROM idgen_status"
}

# await SERVER CONDITION: on the columns of idgen_status.
await() {
	local deadline=$((SECONDS + 60))
	until [[ $(status "$1" "$2") == t ]]; do
		((SECONDS < deadline)) ||
			die "$1 has not come to $2." "$(status "$1" detail)"
		sleep 0.2
	done
}

await_all() {
	local server
	for server in "${servers[@]}"; do
		await "$server" "$1"
	done
}

# Fails unless every server issues IDs from now on.
await_more_ids() {
	local server
	for server in "${servers[@]}"; do
		await "$server" "ids_issued > $(status "$server" ids_issued)"
	done
}

show_status() {
	local server row='   %-8s %-9s %10s %11s %13s %11s %20s'
	echo
	sql server1 -c "SELECT format('$row', 'server', 'state', 'machine ID', 'lease left',
		'last renewal', 'IDs so far', 'last ID')"
	for server in "${servers[@]}"; do
		status "$server" "format('$row', '$server', state, machine_id,
			round(extract(epoch FROM lease_remaining), 1) || ' s',
			CASE WHEN last_renewal_error IS NULL THEN 'succeeded' ELSE 'FAILED' END,
			to_char(ids_issued, 'FM999,999,999'), last_id)"
	done
	echo
}

indent() {
	fold -s -w 88 | sed 's/^/   /; s/ *$//'
}

count_ids() {
	local ids repeats failures
	ids=$(cat "$sandbox"/*.ids | wc -l)
	repeats=$((ids - $(sort -u "$sandbox"/*.ids | wc -l)))
	failures=$(awk '/^ERROR/ { n++ } END { print n + 0 }' "$sandbox"/*.errors)
	echo "The clients got $((ids)) IDs, with $repeats repeats and $failures failed calls."
	((ids > 0 && repeats == 0 && failures == 0)) ||
		die "That should not happen." "$(head -q -n 3 "$sandbox"/*.errors)"
}

show_fleet() {
	local settings
	settings="$(coordinator_setting coordinator)
idgen.lease_ttl = '$LEASE_TTL'"

	printf '1. Starting a coordinator, and three copies of one server with these settings:\n\n'
	indent <<<"$settings"
	create_server coordinator
	start coordinator
	make_coordinator coordinator
	start_clones "$settings" "${servers[@]}"

	printf '\n2. A client on each server now calls snowflake_next() until the demo ends.\n'
	echo "   Each server has leased a machine ID of its own, as its idgen_status shows:"
	start_clients
	await_more_ids
	show_status

	echo "3. Stopping the coordinator, and waiting for the servers to miss a renewal."
	stop coordinator
	await_all 'last_renewal_error IS NOT NULL'
	show_status
	printf '   They warn long before their leases end. This is the detail on server1:\n\n'
	status server1 detail | indent
	printf '\n   The leases run down, and the IDs keep coming:\n'
	sleep 2
	await_more_ids
	show_status

	echo "4. Starting the coordinator again. The servers renew their leases by themselves."
	start coordinator
	await_all 'last_renewal_error IS NULL'
	await_more_ids
	show_status

	stop_clients
	count_ids
}

enter_fleet() {
	export PGHOST=$sandbox/server1
	printf '\nYou are on server1. To look at another server, or at the leases:\n\n'
	printf '   %s\n' "\\c postgres - $sandbox/server2" \
		"\\c idgen - $sandbox/coordinator \\\\ TABLE idgen_leases;"
}
