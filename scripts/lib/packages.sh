# shellcheck shell=bash
# Finds a PostgreSQL to build for, and installs what is missing.

OLDEST_POSTGRES=15
missing_packages=()
unwanted_services=()

die() {
	printf '%s\n' "$@" >&2
	exit 1
}

has() {
	command -v "$1" >/dev/null
}

# need PACKAGE COMMAND...: notes the Debian package unless the command succeeds.
need() {
	"${@:2}" >/dev/null 2>&1 || missing_packages+=("$1")
}

# need_daemon PACKAGE SERVICE PROGRAM: for a package that also enables a service.
need_daemon() {
	has "$3" && return
	missing_packages+=("$1")
	unwanted_services+=("$2")
}

# Which services run is the administrator's choice, so we only tell.
warn_of_services() {
	((${#unwanted_services[@]} > 0)) || return 0
	printf '%s\n' \
		"Debian starts these as system services, now and at boot; some listen on all addresses." \
		"The tests start their own copies, so you can turn the services off:" \
		"  sudo systemctl disable --now ${unwanted_services[*]}" >&2
}

has_apt() {
	has apt-get && has dpkg
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

refresh_package_lists() {
	[[ -n ${lists_refreshed:-} ]] && return
	((EUID == 0)) || has sudo ||
		die "Installing packages needs root or sudo. Missing: ${missing_packages[*]}"
	# One unreachable source need not stop us; the install will tell.
	as_root apt-get update -qq || true
	lists_refreshed=yes
}

install_missing_packages() {
	((${#missing_packages[@]} > 0)) || return 0
	has_apt || die "Please install these (the names are Debian's), then try again:" \
		"  ${missing_packages[*]}"

	echo "Installing missing packages with apt-get: ${missing_packages[*]}"
	warn_of_services
	refresh_package_lists
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
		--no-install-recommends "${missing_packages[@]}" >/dev/null
	missing_packages=()
}

need_node() {
	need nodejs has node
	need npm has npm
}

# install_npm_packages FOLDER: those in its lock file, unless they are there.
install_npm_packages() {
	[[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] && return
	echo "Installing packages with npm, into $1/node_modules"
	(cd "$1" && npm ci --ignore-scripts --loglevel=error)
}

# Prints the newest Debian server that is installed, or else the one on offer.
debian_postgres_version() {
	local version
	version=$(printf '%s\n' /usr/lib/postgresql/*/bin/postgres |
		cut -d/ -f5 | sort -n | tail -n 1)
	if [[ $version =~ ^[0-9]+$ ]] && ((version >= OLDEST_POSTGRES)); then
		echo "$version"
	else
		apt-cache depends postgresql 2>/dev/null |
			sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p' | head -n 1
	fi
}

need_debian_postgres() {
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

	PG_CONFIG=/usr/lib/postgresql/$version/bin/pg_config
	need "postgresql-$version" test -x "${PG_CONFIG%/*}/postgres"
	need "postgresql-server-dev-$version" \
		test -f "/usr/include/postgresql/$version/server/postgres.h"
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

# Sets PG_CONFIG, and notes what a build lacks.
need_build_packages() {
	need make has make
	need gcc has cc
	need libc6-dev sh -c 'echo "#include <stdio.h>" | cc -E -'
	need pkg-config has pkg-config
	need libsodium-dev pkg-config --exists libsodium

	if [[ -n ${PG_CONFIG:-} ]]; then
		need_given_postgres "$PG_CONFIG"
	elif has_apt; then
		need_debian_postgres
	elif has pg_config; then
		need_given_postgres pg_config
	else
		missing_packages+=(postgresql postgresql-server-dev-all libpq-dev)
	fi
}
