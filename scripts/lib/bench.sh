# shellcheck shell=bash
# What the benchmarks add to a sandbox. Needs sandbox.sh.
# shellcheck disable=SC2154 # the caller sets $checkout, and create_sandbox the rest

# The library "floor", from bench/floor.c.
install_floor() {
	local pgxs
	pgxs=$("$PG_CONFIG" --pgxs)
	install -m 644 "$checkout/bench/floor.c" "$sandbox/idgen"
	sandbox_make -f "$pgxs" PGXS="$pgxs" MODULES=floor with_llvm=no install
}

# build_client SOURCE [FLAG...]: a program on libpq, named after its source.
build_client() {
	local libdir
	libdir=$("$PG_CONFIG" --libdir)
	# shellcheck disable=SC2046 # the server's compiler may come with options
	$("$PG_CONFIG" --cc) -O2 -pthread -o "$sandbox/$(basename "$1" .c)" "$1" \
		-I"$("$PG_CONFIG" --includedir)" -L"$libdir" -Wl,-rpath,"$libdir" -lpq "${@:2}"
}

# start_on_free_port NAME OPTIONS: also on TCP. Sets PGPORT.
start_on_free_port() {
	for _ in 1 2 3 4 5; do
		# A server does not start if its port is taken.
		export PGPORT=$((10000 + RANDOM % 20000))
		try_to_start "$1" "-c listen_addresses=127.0.0.1 $2" 2>/dev/null && return
	done
	die "$(cat "$sandbox/$1.log")"
}

# value [PSQL ARGUMENTS]: prints bare values, with commas between columns.
value() {
	psql -X -q -At -F, -v ON_ERROR_STOP=1 "$@"
}

# run_pgbench STATEMENT CLIENTS OPTION...: prints the statements per second.
run_pgbench() {
	local cores
	cores=$(getconf _NPROCESSORS_ONLN)
	echo "$1" >"$sandbox/statement.sql"
	pgbench -n -f "$sandbox/statement.sql" -c "$2" -j $(($2 < cores ? $2 : cores)) "${@:3}" |
		awk '$1 == "tps" { print $3; found = 1 } END { exit !found }'
}
