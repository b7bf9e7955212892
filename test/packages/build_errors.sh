# shellcheck shell=bash
# What make says when something is missing, and what works all the same.
# shellcheck disable=SC2154 # open_sandbox sets $sandbox

# refuses WHAT PATTERN [MAKE ARGUMENTS]: with one line, before it compiles.
refuses() {
	local output
	if output=$(as_server_user make -s "${@:3}" 2>&1); then
		die "not ok - make succeeded with $1"
	fi
	# A parallel make can add a line of its own.
	output=$(grep -v 'Waiting for unfinished jobs' <<<"$output")
	[[ $output =~ $2 && $output != *$'\n'* && -z $(find . -name '*.o') ]] ||
		die "not ok - with $1, wanted one line that matches: $2" "$(head -n 20 <<<"$output")"
	pass "$1 stops the build with advice"
}

# pg_config_of VERSION: prints the path of one that differs in nothing else.
pg_config_of() {
	cat >"$sandbox/pg_config-$1" <<-SH
		#!/bin/sh
		[ "\$1" = --version ] || exec "$PG_CONFIG" "\$@"
		echo "PostgreSQL $1"
	SH
	chmod 755 "$sandbox/pg_config-$1"
	echo "$sandbox/pg_config-$1"
}

check_missing_server() {
	local version devel
	version=$(postgres_major_version)
	devel="postgresql-server-dev-$version .*postgresql$version-devel"

	refuses "no pg_config" "cannot run .*postgresql-server-dev-15 .*postgresql15-devel" PG_CONFIG=absent
	refuses "PostgreSQL 14" "15 or later.* 14\. .*postgresql15-devel" PG_CONFIG="$(pg_config_of 14.13)"
	refuses "PostgreSQL 9.6" "15 or later.* 9\. " PG_CONFIG="$(pg_config_of 9.6.24)"
	without "$("$PG_CONFIG" --pgxs)" refuses "no PGXS" "$devel"
	without "$("$PG_CONFIG" --includedir-server)" refuses "no server header" "$devel"
	without "$("$PG_CONFIG" --includedir)/libpq-fe.h" refuses "no libpq header" "libpq-dev .*libpq-devel"
}

check_missing_libsodium() {
	local goal no_sodium=(CC="cc --sysroot=$sandbox/work" PKG_CONFIG=false)

	mkdir -p "$sandbox/work/usr/include"
	ln -s /usr/include/* "$sandbox/work/usr/include"
	rm "$sandbox/work/usr/include"/sodium*

	refuses "no libsodium header" "libsodium-dev .*libsodium-devel" "${no_sodium[@]}"
	refuses "no libsodium header, in make install," libsodium-dev "${no_sodium[@]}" install
	for goal in clean dist uninstall; do
		quietly make "${no_sodium[@]}" "$goal"
		pass "make $goal needs no libsodium"
	done
}

check_missing_cli_libraries() {
	local library
	for library in libmicrohttpd jansson libsodium; do
		refuses "no $library, in make cli," "lib${library#lib}-dev .* $library-devel" \
			cli PKG_CONFIG="$(pkg_config_without "$library")"
	done
	refuses "no pkg-config, in make cli," "pkg-config .*pkgconf-pkg-config" cli PKG_CONFIG=absent
	refuses "no pg_config, in make cli," "libpq-dev .*libpq-devel" cli PG_CONFIG=absent
	without "$("$PG_CONFIG" --includedir)/libpq-fe.h" \
		refuses "no libpq header, in make cli," "libpq-dev .*libpq-devel" cli
}

check_cli_without_server() {
	quietly make cli
	quietly ./pg_idgen --version
	pass "make cli needs no server headers"
	quietly make clean
	expect "nor does make clean, which leaves nothing" "" "$(as_server_user git status --porcelain --ignored)"
}

check_change_of_server() {
	local compiles=(as_server_user make --dry-run src/idgen.o)

	quietly make src/idgen.o
	expect "an object is kept for the same server" 0 "$("${compiles[@]}" | grep -c src/idgen.c)"
	expect "an object is built again for another major version" 1 \
		"$("${compiles[@]}" PG_CONFIG="$(pg_config_of 99beta1)" | grep -c src/idgen.c)"
}

test_build_errors() {
	enter_clone
	check_missing_cli_libraries
	without_server_headers check_cli_without_server
	check_missing_server
	refuses "no compiler" "build-essential .*gcc" CC=absent
	check_missing_libsodium
	quietly make dist PG_CONFIG=absent
	pass "make dist needs no server"
	quietly make portable PG_CONFIG=absent CC=absent
	quietly /usr/bin/python3 -m zipfile --extract idgen-*.zip unpacked
	quietly cmp unpacked/*/idgen-portable.sql idgen-portable.sql
	pass "make portable needs no compiler either, and the archive has its file"
	check_change_of_server
	delete_clone
}
