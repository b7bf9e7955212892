# shellcheck shell=bash
# The three ways to install. No source is left by the time a server starts.
# shellcheck disable=SC2154 # run sets $checkout and $sandbox

run_readme_statements() {
	local output row
	output=$(awk '/^```sql/ { inside = 1; next } inside && /^```/ { exit } inside' "$sandbox/README.md" |
		sql "$1")
	row=$(sql "$1" -c "SELECT id, token FROM orders
		WHERE id BETWEEN snowflake_floor(now() - interval '1 minute') AND snowflake_next()")

	expect "the README's INSERT returns the row that it stored, with a present ID" \
		"${row:-a row}" "$(head -n 1 <<<"$output" | cut -d '|' -f 1,2)"
	expect "the README's batch has 100 different, later IDs" 100 \
		"$(sql "$1" -c "SELECT count(DISTINCT batch[1]) FROM orders,
			regexp_matches('$(tail -n +2 <<<"$output")', '\d+', 'g') AS batch WHERE batch[1]::bigint > id")"
}

# use_install NAME: leaves a server of that name running.
use_install() {
	local release
	create_server "$1"
	start "$1"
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

# The steps under "Removing idgen" in docs/running.md, up to the files.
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

# The compiler and the linker find broken files before the machine's own.
install_without_cli_libraries() {
	local file folder=$sandbox/work/broken
	mkdir "$folder"
	for file in microhttpd.h jansson.h libmicrohttpd.so libjansson.so; do
		echo "This is not $file." >"$folder/$file"
	done
	quietly make install CC="cc -I$folder -L$folder" PKG_CONFIG="$(pkg_config_without libmicrohttpd jansson)"
	pass "the extension builds and installs without libmicrohttpd and Jansson"
}

test_git() {
	enter_clone
	install_without_cli_libraries
	quietly make cli
	expect "git ignores all that the build makes" "" "$(as_server_user git status --porcelain)"
	quietly make clean
	expect "make clean leaves nothing" "" "$(as_server_user git status --porcelain --ignored)"
	delete_clone

	use_install git
	use_in_schema git
	entangle git
	disentangle git

	# As an earlier release would have left it.
	touch "$("$PG_CONFIG" --sharedir)/extension/idgen--0.0.1.sql"
	enter_clone
	quietly make uninstall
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
	in_archive "$archive" cp systemd/pg-idgen.service "$sandbox"
	use_install pgxn
	use_service pgxn "$sandbox/pg-idgen.service" "$("$PG_CONFIG" --bindir)"
	stop pgxn
	quietly pgxn uninstall "${options[@]}" "$archive"
	in_archive "$archive" make uninstall-cli
	expect_no_files_left "pgxn uninstall, with make uninstall-cli,"
}

# pg_buildext runs the regression tests on a throwaway server of its own.
build_deb() {
	expect "debian/changelog has the version of idgen.control" \
		"$(control_version)" "$(dpkg-parsechangelog --show-field Version)"
	quietly env -u COPT -u PG_CONFIG -u USER -u LOGNAME DEB_BUILD_OPTIONS=noautodbgsym \
		dpkg-buildpackage --no-sign
	expect "the build runs the regression tests" 1 "$(grep -cE 'All [0-9]+ tests passed' "$sandbox/output")"
	quietly lintian --display-info --pedantic --fail-on error,warning,info,pedantic ../idgen_*.changes
	pass "lintian finds nothing in the source or the binary packages"
}

# dependencies_of DEB: those that matter here, without their versions.
dependencies_of() {
	dpkg-deb --field "$1" Depends | grep -oE 'lib(jansson|microhttpd|pq|sodium)|postgresql-' | sort | xargs
}

# actions_of SCRIPT ARGUMENTS...: what a script of pg-idgen would have systemd do.
# Stubs take the place of systemd's tools, for which the unit was never enabled.
actions_of() {
	# shellcheck disable=SC2016 # for the inner shell
	local stubs='
		systemctl() { :; }
		deb-systemd-invoke() { echo "$1" >&3; }
		deb-systemd-helper() { case $1 in debian-installed) return 1 ;; enable) echo enable >&3 ;; esac; }'

	as_server_user bash -c "$stubs
		$(dpkg-deb --info pg-idgen.deb "$1" | sed 's|-d /run/systemd/system|-d /|')" "$@" 3>&1 || echo failure
}

# use_cli_deb NAME: with the running server of that name.
use_cli_deb() {
	local root=$sandbox/pg-idgen unit

	expect "pg-idgen depends on its libraries, and on no server" "libjansson libmicrohttpd libpq libsodium" \
		"$(dependencies_of pg-idgen.deb)"
	expect "to install it neither enables nor starts the service" "" "$(actions_of postinst configure)"
	expect "an upgrade restarts the service if it runs" try-restart \
		"$(actions_of prerm upgrade 2 && actions_of postinst configure 1)"
	expect "to remove it stops the service" stop "$(actions_of prerm remove)"

	quietly dpkg-deb --extract pg-idgen.deb "$root"
	quietly zgrep -F 'drain\-time' "$root/usr/share/man/man1/pg_idgen-serve.1.gz"
	quietly zgrep -F 'keep\-sequences' "$root/usr/share/man/man1/pg_idgen-migrate.1.gz"
	pass "man pages have each command's options"
	unit=$(find "$root" -path '*/lib/systemd/system/pg-idgen.service')
	# It only warns of a setting that it cannot read.
	expect "systemd-analyze finds nothing in the unit" "" \
		"$(as_server_user systemd-analyze verify --root="$root" --recursive-errors=no --man=no "$unit" 2>&1 ||
			echo failure)"
	use_service "$1" "$unit" "$root/usr/bin"
}

test_deb() {
	local package file
	package=postgresql-$(postgres_major_version)-idgen

	enter_clone
	build_deb
	mv "../$package"_*.deb "$sandbox/idgen.deb"
	mv ../pg-idgen_*.deb "$sandbox/pg-idgen.deb"
	delete_clone

	expect "the package depends on the server and its own two libraries" "libpq libsodium postgresql-" \
		"$(dependencies_of idgen.deb)"
	# It has no scripts, so to unpack it is all that dpkg would do.
	quietly dpkg-deb --vextract idgen.deb "$sandbox/root"
	mv "$sandbox/output" "$sandbox/deb-files"
	for file in README.md CHANGELOG.md docs/getting-started.md monitoring/{alerts,queries}.yaml; do
		quietly test -s "$sandbox/root/usr/share/doc/$package/$file"
	done
	pass "the package has the manual and the files for monitoring"

	use_install deb
	use_cli_deb deb
	stop deb
	grep -v '/$' "$sandbox/deb-files" | (cd "$sandbox/root" && xargs rm)
}
