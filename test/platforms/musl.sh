# shellcheck shell=bash
# Builds against musl, the C library of Alpine. Debian has no PostgreSQL or libraries for
# it, so only the pure tests run, and the rest is checked by its symbols. Part of run.
# shellcheck disable=SC2154,SC2034 # run and sandbox.sh share variables with this file

LIBRARIES=/usr/lib/x86_64-linux-gnu

# symbols OPTION FILE...: those that nm lists, but for weak references, without their versions.
symbols() {
	nm --dynamic --without-symbol-versions --portability "$@" | awk 'NF > 1 && $2 != "w" { print $1 }' | sort -u
}

# check_symbols FILE PROVIDER...: musl or a provider must define each symbol that the file uses.
check_symbols() {
	local used unknown
	used=$(symbols --undefined-only "$1")
	unknown=$(comm -23 - <(symbols --defined-only /lib/ld-musl-x86_64.so.1 "${@:2}") <<<"$used")
	[[ -z $unknown ]] || die "$1 uses symbols that musl lacks:" "$unknown"
	echo "${1##*/}: all $(wc -l <<<"$used") symbols are defined"
}

test_musl() {
	# Only these headers, as the folder that they are in also has glibc's.
	mkdir "$sandbox/include"
	ln -s /usr/include/{sodium,sodium.h,microhttpd.h,jansson.h,jansson_config.h} "$sandbox/include"
	platform_cc="musl-gcc -I$sandbox/include"
	runner=()
	provide_postgres
	enter_sandbox

	# Linked to no other library, as Debian's would bring glibc along.
	# With -E, the linker keeps the program's unresolved symbols in its table.
	platform_make SHLIB_LINK= libpq= LDFLAGS= cli_libs=-Wl,--unresolved-symbols=ignore-all,-E all cli
	check_symbols idgen/idgen.so "$bindir/postgres" $LIBRARIES/libsodium.so
	check_symbols idgen/src/lease/idgen_libpq.so "$bindir/postgres" $LIBRARIES/libpq.so
	check_symbols idgen/pg_idgen $LIBRARIES/lib{pq,sodium,microhttpd,jansson}.so

	# Debian's static libsodium needs only this one function of glibc's own.
	run_pure_tests SODIUM_LIBS="-static $LIBRARIES/libsodium.a -Wl,--defsym=__explicit_bzero_chk=explicit_bzero"
}
