# shellcheck shell=bash
# The main job of each thing that is installed, done by a role that owns its database and is no superuser.
# shellcheck disable=SC2154 # run sets $checkout and $sandbox

just_now="tstzrange(now() - interval '1 minute', clock_timestamp() + interval '1 second')"

# as_owner NAME [PSQL ARGUMENTS]
as_owner() {
	sql "$1" -U owner "${@:2}"
}

run_readme_statements() {
	local output row
	output=$(awk '/^```sql/ { inside = 1; next } inside && /^```/ { exit } inside' "$sandbox/README.md" |
		as_owner "$1")
	row=$(as_owner "$1" -c "SELECT id, token FROM orders WHERE snowflake_during(id, $just_now)")

	expect "the README's INSERT returns the row that it stored, with a present ID" \
		"${row:-a row}" "$(head -n 1 <<<"$output" | cut -d '|' -f 1,2)"
}

# use_extension NAME: leaves a server of that name running.
use_extension() {
	local release
	create_server "$1"
	start "$1"
	sql "$1" -c 'CREATE ROLE owner LOGIN' -c 'ALTER DATABASE postgres OWNER TO owner'
	run_readme_statements "$1"
	sql "$1" -c "LOAD 'idgen_libpq'"
	pass "the library for fleets loads"
	for release in "$checkout"/test/upgrade/releases/*; do
		expect "there is a way to update from ${release##*/}" t "$(sql "$1" -c "
			SELECT default_version = '${release##*/}' OR EXISTS (SELECT FROM pg_extension_update_paths('idgen')
				WHERE source = '${release##*/}' AND target = default_version AND path IS NOT NULL)
			FROM pg_available_extensions WHERE name = 'idgen'")"
	done
}

# use_migration NAME FOLDER: with the program in that folder.
use_migration() {
	as_owner "$1" <<-SQL
		CREATE TABLE users (id serial PRIMARY KEY);
		CREATE TABLE posts (author int REFERENCES users);
		INSERT INTO users DEFAULT VALUES;
		INSERT INTO posts VALUES (1);
	SQL
	quietly "$2/pg_idgen" migrate --host "$sandbox/$1" --username owner --table users
	expect "migrate keeps the old key, and makes the next a Snowflake that a foreign key can hold" "1|1" "$(
		as_owner "$1" <<-SQL
			WITH new AS (INSERT INTO users DEFAULT VALUES RETURNING id) INSERT INTO posts SELECT id FROM new;
			SELECT min(id), count(*) FILTER (WHERE snowflake_during(id, $just_now))
			FROM users JOIN posts ON author = id;
			DROP TABLE users, posts;
		SQL
	)"
}

# use_portable NAME FILE
use_portable() {
	sql "$1" -c 'CREATE DATABASE managed OWNER owner'
	quietly psql -X -v ON_ERROR_STOP=1 -h "$sandbox/$1" -U owner -d managed -f "$2"
	expect "the portable edition gives 100 rows a present Snowflake, with no extension" "100|0" "$(
		as_owner "$1" -d managed <<-SQL
			CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next());
			INSERT INTO orders SELECT FROM generate_series(1, 100);
			SELECT count(*), (SELECT count(*) FROM pg_extension WHERE extname = 'idgen')
			FROM orders WHERE snowflake_during(id, $just_now);
		SQL
	)"
}

# use_all NAME FOLDER UNIT PORTABLE_FILE: with the program in that folder. Leaves a server of that name running.
use_all() {
	use_extension "$1"
	use_unit "$1" "$2" "$3"
	use_migration "$1" "$2"
	use_portable "$1" "$4"
}
