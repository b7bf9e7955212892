# shellcheck shell=bash
# Runs pg_idgen as its unit does, but by hand, as the tests have no running systemd.
# shellcheck disable=SC2154 # open_sandbox sets $sandbox

# The manual's file, with the private server and a free port. A shell reads its
# quotes as systemd does.
write_environment_file() {
	awk '/^### Under systemd/ { section = 1 }
		section && /^```ini/ { inside = 1; next }
		inside && /^```/ { exit }
		inside' "$sandbox/several-servers.md" |
		sed "s|--listen=[^ ']*|--listen=127.0.0.1:0|" >"$sandbox/service.env"
	echo "PGHOST=$sandbox/$1" >>"$sandbox/service.env"
}

# The role and the database of that file. The role owns the database, is no
# superuser, and has to give its password.
create_coordinator() (
	# shellcheck source=/dev/null
	source <(sed 's/^PG/file_PG/' "$sandbox/service.env")
	sed -i "1i local all $file_PGUSER scram-sha-256" "$sandbox/$1/pg_hba.conf"
	sql "$1" >/dev/null <<-SQL
		SELECT pg_reload_conf();
		CREATE ROLE $file_PGUSER LOGIN PASSWORD '$file_PGPASSWORD';
		CREATE DATABASE $file_PGDATABASE OWNER $file_PGUSER;
	SQL
	PGPASSWORD=$file_PGPASSWORD sql "$1" -U "$file_PGUSER" -d "$file_PGDATABASE" -c 'CREATE EXTENSION idgen'
)

# run_service FOLDER COMMAND: with the program in that folder. The time limit ends a
# service that an interrupted test has left behind.
run_service() {
	as_server_user timeout 90 env -i PATH="$1" /bin/sh -ac "
		echo \$\$ >$sandbox/service.pid
		. $sandbox/service.env
		exec $2"
}

# Prints one Snowflake, once the service has told its address and has a lease.
fetch_snowflake() {
	local url deadline=$((SECONDS + 60))
	until url=$(grep -o 'http://127.0.0.1:[0-9]*' "$sandbox/service.log") &&
		curl --silent --fail --noproxy '*' --header 'Accept: text/plain' "$url/api/v1/new"; do
		((SECONDS < deadline)) && kill -0 "$1" || return
		sleep 0.1
	done
}

# use_service NAME FOLDER COMMAND: with the running server of that name.
use_service() {
	local job id status=0

	write_environment_file "$1"
	create_coordinator "$1"

	: >"$sandbox/service.log"
	run_service "$2" "$3" >>"$sandbox/service.log" 2>&1 &
	job=$!
	id=$(fetch_snowflake "$job") || true
	kill -TERM "$(<"$sandbox/service.pid")" || true
	wait "$job" || status=$?

	[[ -n $id ]] || die "$(<"$sandbox/service.log")" "not ok - the service gave no Snowflake"
	expect "the service gives a present Snowflake, in the region of the manual's file" "t|1" \
		"$(sql "$1" -c "SELECT snowflake_during($id, tstzrange(now() - interval '1 minute', now())),
			region FROM snowflake_decode($id)")"
	expect "SIGTERM ends it with success, and it releases its lease" "0 1" \
		"$status $(grep -c 'released the lease' "$sandbox/service.log")"
}

# use_unit NAME FOLDER UNIT
use_unit() {
	expect "the manual names the unit's environment file" 1 \
		"$(grep -cxF "sudoedit $(sed -n 's/^EnvironmentFile=//p' "$3")" "$sandbox/several-servers.md")"
	use_service "$1" "$2" "$(sed -n 's/^ExecStart=//p' "$3")"
}
