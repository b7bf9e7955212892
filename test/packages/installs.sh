# shellcheck shell=bash
# Installs from a clone and from the PGXN archive. No source is left by the time a server starts.
# shellcheck disable=SC2154 # run sets $checkout and $sandbox

# use_source_install NAME: the unit and the portable edition are copies from the source.
use_source_install() {
	use_all "$1" "$("$PG_CONFIG" --bindir)" "$sandbox/pg-idgen.service" "$sandbox/idgen-portable.sql"
	rm "$sandbox"/{pg-idgen.service,idgen-portable.sql}
}

expect_no_files_left() {
	expect "$1 leaves the files as they were" "" \
		"$(list_installed_files | diff "$sandbox/files-before" -)"
}

use_in_schema() {
	sql "$1" -c 'CREATE DATABASE apart'
	expect "the extension works in a schema off the search_path" "3|t|1|1|0" "$(
		sql "$1" -d apart <<-'SQL'
			CREATE SCHEMA s;
			CREATE EXTENSION idgen SCHEMA s;
			CREATE TABLE t (id serial PRIMARY KEY, ulid s.ulid UNIQUE DEFAULT s.ulid_next());
			SELECT count(*) AS steps FROM s.idgen_adopt('t', 'id') \gset
			INSERT INTO t SELECT FROM generate_series(1, 3);
			SELECT count(DISTINCT id),
			       bool_and(s.snowflake_during(id, tstzrange(now() - interval '1 minute', NULL))),
			       (SELECT count(*) FROM s.idgen_status WHERE machine_id IS NOT NULL),
			       (SELECT count(*) FROM s.idgen_leases),
			       (SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace)
			FROM t;
		SQL
	)"
	sql "$1" -c 'DROP DATABASE apart'
}

keepers="SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'idgen keeper'"

# All that can tie a server to the library: both preloads, settings and a keeper.
entangle() {
	sql "$1" <<-SQL
		LOAD 'idgen';
		ALTER SYSTEM SET shared_preload_libraries = idgen;
		ALTER SYSTEM SET session_preload_libraries = idgen;
		ALTER SYSTEM SET idgen.lease_ttl = '1min';
		ALTER SYSTEM SET idgen.coordinator = 'host=$sandbox/$1 dbname=postgres user=postgres';
		ALTER DATABASE postgres SET idgen.max_clock_wait = '2s';
	SQL
	stop "$1"
	start "$1"
	await "$1" 'SELECT lease_remaining IS NOT NULL FROM idgen_status'
	expect "the keeper runs" 1 "$(sql "$1" -c "$keepers")"
}

# The steps under "From a server" in docs/running.md, up to the files.
disentangle() {
	sql "$1" -c 'ALTER SYSTEM RESET idgen.coordinator' -c 'SELECT pg_reload_conf()' >/dev/null
	await "$1" "SELECT ($keepers) = 0"
	sql "$1" >/dev/null <<-SQL
		ALTER SYSTEM RESET shared_preload_libraries;
		ALTER SYSTEM RESET session_preload_libraries;
		SELECT pg_reload_conf();
		ALTER TABLE orders ALTER id DROP DEFAULT, ALTER token DROP DEFAULT;
		DROP EXTENSION idgen;
	SQL
	await "$1" "SELECT current_setting('session_preload_libraries') = ''"
}

# The state folder and two idgen.* settings are still there.
expect_sound_server() {
	local orders='SELECT count(*) FROM orders'

	expect "the server goes on" 1 "$(sql "$1" -c "ALTER SYSTEM SET work_mem = '5MB'" -c "$orders")"
	stop "$1"
	# A socket in the data directory would spoil the backup.
	start "$1" "-k $sandbox"
	expect "the server restarts" 1 "$(sql "$1" -h "$sandbox" -c "$orders")"
	quietly pg_basebackup -h "$sandbox" -D "$sandbox/$1-backup" --checkpoint=fast --no-sync
	start "$1-backup"
	expect "a base backup starts" 1 "$(sql "$1-backup" -c "$orders")"
	stop "$1-backup"
	stop "$1"
	# On a busy machine, pg_ctl and the keeper can call before the server is up.
	expect "the logs have no complaint" "" \
		"$(grep -hE 'WARNING|ERROR|FATAL|PANIC' "$sandbox/$1"*.log | grep -vE 'system is|get or renew its lease')"
}

# The compiler and the linker find broken files before the machine's own. They are
# among the server's headers, as another -I would keep later builds from the cache.
install_without_cli_libraries() {
	local folder files=(microhttpd.h jansson.h libmicrohttpd.so libjansson.so)
	folder=$("$PG_CONFIG" --includedir-server)
	echo "This file is broken." | tee "${files[@]/#/$folder/}" >/dev/null
	quietly make install PG_LDFLAGS="-L$folder" PKG_CONFIG="$(pkg_config_without libmicrohttpd jansson)"
	rm "${files[@]/#/$folder/}"
	pass "the extension builds and installs without libmicrohttpd and Jansson"
}

test_git() {
	enter_clone
	install_without_cli_libraries
	quietly make install-cli portable
	quietly cp idgen-portable.sql systemd/pg-idgen.service "$sandbox"
	expect "git ignores all that the build makes" "" "$(as_server_user git status --porcelain)"
	quietly make clean
	expect "make clean leaves nothing" "" "$(as_server_user git status --porcelain --ignored)"
	delete_clone

	use_source_install git
	use_in_schema git
	entangle git
	disentangle git

	# As an earlier release would have left it.
	touch "$("$PG_CONFIG" --sharedir)/extension/idgen--0.0.1.sql"
	enter_clone
	quietly make uninstall uninstall-cli
	delete_clone
	expect_no_files_left "make uninstall"
	expect_sound_server git
}

# in_archive ARCHIVE COMMAND...: in a copy that is unpacked for just that command.
in_archive() {
	quietly /usr/bin/python3 -m zipfile --extract "$1" "$sandbox/work"
	cd "$sandbox"/work/idgen-* || exit
	quietly "${@:2}"
	delete_clone
}

test_pgxn() {
	local version archive
	# A file needs no mirror, and this makes sure that none is asked.
	local options=(--pg_config "$PG_CONFIG" --mirror "file://$sandbox/no-mirror")

	enter_clone
	version=$(control_version)
	archive=./idgen-$version.zip
	quietly make dist
	mv "$archive" "$sandbox"
	delete_clone

	/usr/bin/python3 "$checkout/test/packages/check_meta.py" "$archive" "$version"
	pass "META.json is valid, and has the version of idgen.control"
	quietly pgxn install "${options[@]}" "$archive"
	in_archive "$archive" make install-cli
	in_archive "$archive" cp idgen-portable.sql systemd/pg-idgen.service "$sandbox"
	use_source_install pgxn
	stop pgxn
	quietly pgxn uninstall "${options[@]}" "$archive"
	in_archive "$archive" make uninstall-cli
	expect_no_files_left "pgxn uninstall, with make uninstall-cli,"
}
