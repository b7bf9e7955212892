# shellcheck shell=bash
# Chooses the PostgreSQL to build for. Part of packages.sh.

OLDEST_POSTGRES=15

# A major version that the user has asked for.
wanted_postgres=

# Prints the newest Debian server that is installed, or else the one on offer.
debian_postgres_version() {
	local version
	version=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres |
		cut -d/ -f5 | sort -n | tail -n 1)
	if [[ $version =~ ^[0-9]+$ ]] && ((version >= OLDEST_POSTGRES)); then
		echo "$version"
	else
		# This fails until apt has its lists.
		{ apt-cache depends postgresql 2>/dev/null || true; } |
			sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p' | head -n 1
	fi
}

need_newest_debian_postgres() {
	local version
	version=$(debian_postgres_version)
	if [[ -z $version ]]; then
		echo "PostgreSQL is missing; asking apt-get which version there is."
		refresh_package_lists
		version=$(debian_postgres_version)
	fi
	((${version:-0} >= OLDEST_POSTGRES)) ||
		die "idgen needs PostgreSQL $OLDEST_POSTGRES or later, and apt offers ${version:-none}." \
			"Install a newer one, or name it with PG_CONFIG=."
	need_debian_postgres "$version"
}

need_debian_postgres() {
	PG_CONFIG=/usr/lib/postgresql/$1/bin/pg_config
	need "postgresql-$1" test -x "${PG_CONFIG%/*}/postgres"
	need "postgresql-server-dev-$1" test -f "/usr/include/postgresql/$1/server/postgres.h"
	need libpq-dev test -f /usr/include/postgresql/libpq-fe.h
}

postgres_major_version() {
	"$PG_CONFIG" --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/'
}

need_given_postgres() {
	PG_CONFIG=$(command -v "$1") || die "There is no pg_config at $1."
	[[ $PG_CONFIG == /* ]] || PG_CONFIG=$PWD/$PG_CONFIG

	local version
	version=$(postgres_major_version)
	((version >= OLDEST_POSTGRES)) ||
		die "idgen needs PostgreSQL $OLDEST_POSTGRES or later, and $PG_CONFIG is $version."
	need "postgresql-$version" test -x "$("$PG_CONFIG" --bindir)/postgres"
	need "postgresql-server-dev-$version" \
		test -f "$("$PG_CONFIG" --includedir-server)/postgres.h"
	need libpq-dev test -f "$("$PG_CONFIG" --includedir)/libpq-fe.h"
}

check_major_version() {
	[[ $1 =~ ^[1-9][0-9]?$ ]] || die "\"$1\" is not a major version of PostgreSQL, such as 18."
	(($1 >= OLDEST_POSTGRES)) || die "idgen needs PostgreSQL $OLDEST_POSTGRES or later, not $1."
}

debian_has_postgres() {
	has_apt || return
	[[ ! -x /usr/lib/postgresql/$1/bin/postgres ]] || return 0
	apt-cache show postgresql >/dev/null 2>&1 || refresh_package_lists
	apt-cache show "postgresql-server-dev-$1" 2>/dev/null | grep '^Filename:' >/dev/null
}

conda_forge_has_postgres() {
	micromamba create --dry-run --no-deps --yes --quiet --name idgen --override-channels \
		--channel conda-forge "postgresql=$1" </dev/null >/dev/null 2>&1
}

# A version that is too new for the system's apt and for conda-forge.
is_unstable_postgres() {
	has_apt && [[ -n $(debian_mirror) ]] && ! conda_forge_has_postgres "$1"
}

# fetch_postgres VERSION FOLDER: with the compiler that its PGXS asks for.
fetch_postgres() {
	local compiler=(clang)

	case $(uname -sm) in
	'Linux x86_64') compiler=(gcc_linux-64 sysroot_linux-64=2.17) ;;
	'Linux aarch64') compiler=(gcc_linux-aarch64 sysroot_linux-aarch64=2.17) ;;
	esac
	echo "Fetching PostgreSQL $1 from conda-forge"
	fetch_from_conda_forge "$2" "postgresql=$1" "${compiler[@]}" libsodium make pkg-config ||
		die "Could not fetch PostgreSQL $1. To use one that you have, name it with PG_CONFIG=."
}

# Sets PG_CONFIG, or empties it if create_sandbox is to fetch the server.
need_postgres() {
	if [[ -n $wanted_postgres ]]; then
		if debian_has_postgres "$wanted_postgres"; then
			need_debian_postgres "$wanted_postgres"
		else
			need_micromamba "PostgreSQL $wanted_postgres" \
				"Install that, or install the server yourself and name it with PG_CONFIG=."
			! is_unstable_postgres "$wanted_postgres" || need patchelf has patchelf
			PG_CONFIG=
		fi
	elif [[ -n ${PG_CONFIG:-} ]]; then
		need_given_postgres "$PG_CONFIG"
	elif has_apt; then
		need_newest_debian_postgres
	elif has pg_config; then
		need_given_postgres pg_config
	else
		missing_packages+=(postgresql postgresql-server-dev-all libpq-dev)
	fi
}
