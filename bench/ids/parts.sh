# shellcheck shell=bash
# The parts of scripts/bench. Each measure_* sets up a server and runs rounds;
# each time_* takes one turn, and prints lines of "measure,value".
# shellcheck disable=SC2154 # scripts/bench sets $checkout and $sandbox

# shellcheck disable=SC2034 # for scripts/bench
PARTS=(rows limit bulk statements latency sustained connect rollbacks insert copy)

WIDE="idgen.layout = 'default machine=6 sequence=16'"
PRELOADED="shared_preload_libraries = 'idgen, floor'"

# Sets $uuids to the calls that make them on this server.
list_uuids() {
	uuids=('uuid_v4_opaque()' 'gen_random_uuid()' 'uuid_v7_next()')
	(($(postgres_major_version) < 18)) || uuids+=('uuidv7()')
}

# The first query loads the library, and moves the horizon after a pause.
time_query() {
	value -v warm_up="$(rows_query "$1" 1000)" -v query="$(rows_query "$1" "$2")" -v rows="$2" \
		-f "$checkout/bench/ids/rows.sql"
}

# About a tenth of a second for each.
time_rows() {
	case $1 in
	gen_random_uuid* | uuidv7* | plpgsql*) time_query "$1" 100000 ;;
	*) time_query "$1" "$(size 1000000 100000)" ;;
	esac
}

measure_rows() {
	new_server "$WIDE"
	list_uuids
	interleave wide "$(size 41 1)" time_rows \
		'nothing()' 'nil_uuid()' 'snowflake_next()' "nextval('plain')" "nextval('cached')" 'plpgsql_snowflake()' \
		'snowflake_batch(n)' 'generate_series(1, n)' "${uuids[@]}" 'ulid_next()' 'objectid_next()' \
		"typeid_next('user')" 'ksuid_next()' 'xid_next()' 'nanoid_next()' 'cuid2_next()' \
		"ticket_next('tickets')" 'hlc_next()' 'lamport_next()'
}

time_limit() {
	time_query "$1" "$(size 20480000 1024000)"
}

measure_limit() {
	new_server
	interleave 'default layout' "$(size 7 1)" time_limit 'snowflake_next()'
}

# time_bulk "CALL by CLIENTS". The statements are shared out among the clients.
time_bulk() {
	local call=${1% by *} clients=${1##* } rows=50000 statements
	statements=$(size 256 32)
	[[ $call != nextval* ]] || statements=$(size 64 32)
	run_pgbench "$(rows_query "$call" $rows)" "$clients" -t $((statements / clients)) |
		awk -v rows=$rows '{ printf "IDs a second,%d\n", $1 * rows }'
}

measure_bulk() {
	new_server "$WIDE" "$PRELOADED"
	interleave wide "$(size 11 1)" time_bulk {'snowflake_next()',"nextval('plain')"}' by '{1,2,8,32}
}

time_statements() {
	local count=$(($(size 8000 200) * (clients < 8 ? 1 : clients < 64 ? 2 : 4) / clients))
	run_pgbench "SELECT $1" "$clients" -M "$protocol" -t $count | sed 's/^/statements a second,/'
}

measure_statements() {
	local protocol clients
	new_server "$PRELOADED"
	list_uuids
	for protocol in prepared simple; do
		for clients in 1 8 64; do
			interleave "$protocol, $clients client(s)" "$(size 11 1)" time_statements \
				1 'nothing()' 'snowflake_next()' "nextval('plain')" "${uuids[@]}"
		done
	done
}

# The third column of pgbench's log counts from when a statement was due. The
# first half second is left out: in it, new connections wake an idle generator.
time_latency() {
	run_pgbench "SELECT $1" 8 -M prepared -R 20000 -T "$(size 4 1)" \
		--log --log-prefix="$sandbox/latency" >/dev/null
	awk '{ at = $5 + $6 / 1e6 } NR == 1 { from = at + 0.5 } at >= from { print $3 }' "$sandbox"/latency.* |
		sort -n | awk '{ us[NR] = $1 } END {
			print "99th percentile in us," us[int(NR * 0.99)]
			print "99.9th percentile in us," us[int(NR * 0.999)] }'
	rm "$sandbox"/latency.*
}

measure_latency() {
	new_server "$PRELOADED"
	interleave '20,000 a second' "$(size 15 1)" time_latency 1 'nothing()' 'snowflake_next()'
}

measure_sustained() {
	local password round line rounds setting='4 clients over TCP'
	rounds=$(size 10 2)
	build_client "$checkout/bench/ids/sustain.c"
	new_server
	password=$(value -c 'SELECT gen_random_uuid()')
	value -v password="$password" <<<"CREATE ROLE client LOGIN PASSWORD :'password'"
	stop server
	start_on_free_port server "-k $sandbox"

	progress "$setting" 1 "$rounds"
	PGPASSWORD=$password "$sandbox/sustain" 'host=127.0.0.1 user=client' "$rounds" "$(size 30 1)" |
		while IFS=, read -r round line; do
			record "$setting" 'snowflake_batch(100)' "$round" <<<"$line"
			[[ $line != IDs* ]] || ((round == rounds)) || progress "$setting" $((round + 1)) "$rounds"
		done
}

time_connect() {
	run_pgbench "SELECT $1" 1 --connect -t "$(size 20 10)" | awk '{ print "us a connection," 1e6 / $1 }'
}

measure_connect() {
	local loading leases
	for loading in preloaded 'not preloaded'; do
		for leases in 1 1000; do
			new_server "$([[ $loading == not* ]] || echo "$PRELOADED")"
			value -v rows=$leases -f "$checkout/bench/ids/leases.sql"
			interleave "$loading, $leases lease row(s)" "$(size 61 1)" time_connect \
				1 'nothing()' 'snowflake_next()'
		done
	done
}

# time_rollbacks "after N". The database begins without the server's claim.
time_rollbacks() {
	local script=$'BEGIN;\nSELECT snowflake_next();\nROLLBACK;' earlier=${1#after }
	value -c 'TRUNCATE idgen_catalog.claims'
	((earlier == 0)) || run_pgbench "$script" 1 -t "$(size "$earlier" 100)" >/dev/null
	run_pgbench "$script" 1 -t "$(size 2000 100)" | awk '{ print "us a transaction," 1e6 / $1 }'
}

measure_rollbacks() {
	new_server "$PRELOADED" 'autovacuum = off'
	interleave 'first IDs that roll back' "$(size 11 1)" time_rollbacks 'after 0' 'after 20000'
}

time_insert() {
	local key=$1
	[[ $key == bigserial ]] || key="bigint DEFAULT $key"
	value -v key="$key" -v rows="$rows" -f "$checkout/bench/ids/insert.sql"
}

measure_insert() {
	local rows
	new_server 'autovacuum = off'
	for rows in $(size '1000000 10000000' 100000); do
		interleave "$rows rows" "$(size $((rows > 1000000 ? 3 : 9)) 1)" time_insert \
			bigserial 'snowflake_next()'
	done
}

time_copy() {
	local key='bigint DEFAULT snowflake_next()' is_staged=false
	[[ $1 != bigserial ]] || key=bigserial
	[[ $1 != staged ]] || is_staged=true
	value -v key="$key" -v is_staged=$is_staged -v rows="$(size 1000000 50000)" -v file="$sandbox/rows" \
		-f "$checkout/bench/ids/copy.sql"
}

measure_copy() {
	new_server 'autovacuum = off'
	interleave 'one file' "$(size 9 1)" time_copy bigserial 'snowflake_next()' staged
}
