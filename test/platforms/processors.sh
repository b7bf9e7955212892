# shellcheck shell=bash
# Tests on Debian's PostgreSQL for another processor, unpacked into the sandbox. Part of run.
# shellcheck disable=SC2154,SC2034 # run and sandbox.sh share variables with this file

# need_cross_compiler ARCHITECTURE TARGET
need_cross_compiler() {
	need "gcc-$2" has "$2-gcc"
	need "libc6-dev-$1-cross" test -f "/usr/$2/include/stdio.h"
}

# download_server VERSION: with the libraries that idgen links to.
download_server() {
	# shellcheck disable=SC2046 # one word for each package
	apt-get download -qq "postgresql-server-dev-$1" lib{pq,sodium,microhttpd,jansson}-dev \
		$(with_libraries "postgresql-$1" "postgresql-client-$1" libsodium23 libmicrohttpd12 libjansson4)
}

# wrap PROGRAM...: puts a script in the place of each, so that they can start one another
# with no emulator registered in the kernel. They find their files by the script's name.
wrap() {
	local program
	for program; do
		mv "$program" "$program.real"
		cat >"$program" <<-END
			#!/bin/sh
			exec ${runner[*]} --argv0 $program $program.real "\$@"
		END
		chmod 755 "$program"
	done
}

# provide_foreign_postgres ARCHITECTURE TARGET [EMULATOR]
provide_foreign_postgres() {
	local root=$sandbox/debian version suite folders libraries
	version=$(postgres_major_version)
	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	unpack_from_debian "$root" "$1" "$suite" download_server "$version"

	folders=("$root"/{,usr/}lib/*-linux-gnu)
	libraries=$(IFS=: && echo "${folders[*]}")
	platform_cc="$2-gcc -Wno-psabi ${folders[*]/#/-L} -Wl,-rpath-link,$libraries"
	runner=("${@:3}" "$(find "$root" -type f -name 'ld-linux*')" --library-path "$libraries")

	destdir=
	bindir=$root/usr/lib/postgresql/$version/bin
	PG_CONFIG=$bindir/pg_config
	wrap "$bindir"/* "$bindir/../lib/pgxs/src/test/regress/pg_regress"
}

# run_regression_tests BINDIR: with the psql in that folder, which needs no emulation.
run_regression_tests() {
	create_server server
	start server "-k $sandbox -c jit=off -c fsync=off"
	sandbox_make installcheck bindir="$1" || die "$(head -n 60 idgen/regression.diffs)"
	stop server
}

# test_processor ARCHITECTURE TARGET [EMULATOR]
test_processor() {
	local own_bindir=${PG_CONFIG%/*}
	provide_foreign_postgres "$@"
	enter_sandbox
	platform_make all cli
	as_server_user "${runner[@]}" idgen/pg_idgen --version
	platform_make install
	run_regression_tests "$own_bindir"
	run_pure_tests
}
