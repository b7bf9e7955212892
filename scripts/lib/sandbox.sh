# shellcheck shell=bash
# A temporary folder with a copy of the source, a private copy of PostgreSQL to
# install into, and servers that listen only there. Needs packages.sh.
# shellcheck disable=SC2154 # postgres.sh sets $wanted_postgres

# PostgreSQL does not run as root.
as_server_user() {
	if ((EUID == 0)); then
		setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
	else
		"$@"
	fi
}

# Other programs that run in it.
sandbox_pids=()

# Also stops the servers of a TAP test that was interrupted.
remove_sandbox() {
	local pid_file
	trap '' INT TERM HUP
	cd /
	((${#sandbox_pids[@]} == 0)) || kill -KILL "${sandbox_pids[@]}" 2>/dev/null || true
	while IFS= read -r pid_file; do
		as_server_user "$bindir/pg_ctl" stop -s -m immediate -D "${pid_file%/*}" ||
			true
	done < <(find "$sandbox" -name postmaster.pid 2>/dev/null) >/dev/null 2>&1
	find "$sandbox" -type d ! -perm -700 -exec chmod u+rwx {} \; 2>/dev/null || true
	rm -rf "$sandbox"
}

# Only sources: objects may be for another server.
copy_source() {
	mkdir "$sandbox/idgen"
	tar -C "$1" -c -f - --exclude='*.o' --exclude='*.so' --exclude='*.dylib' --exclude='*.inc' \
		--exclude=test/bin --exclude=node_modules \
		Makefile idgen*.control README.md CHANGELOG.md LICENSE docs monitoring src sql expected test |
		tar -C "$sandbox/idgen" -x -f -
}

# A server finds its folders relative to its executable, so a copy works.
copy_postgres() {
	local option folder
	for option in --bindir --pkglibdir --sharedir; do
		folder=$("$PG_CONFIG" "$option")
		mkdir -p "$sandbox/root$folder"
		tar -C "$folder" -c -f - --exclude=bitcode . |
			tar -C "$sandbox/root$folder" -x -f -
	done
	[[ $("$bindir/pg_config" --sharedir) == */"${sandbox##*/}"/* ]] ||
		die "This build of PostgreSQL does not run from a copy." \
			"Use scripts/test --pg N, or make install and make installcheck."
}

# Sets $bindir and $destdir. conda-forge's builds do not run from a copy, so the
# sandbox gets an environment of its own.
provide_postgres() {
	local prefix=$sandbox/conda
	if [[ -z $PG_CONFIG ]] && is_unstable_postgres "$wanted_postgres"; then
		fetch_unstable_postgres "$wanted_postgres" "$sandbox/debian"
		prefix=$sandbox/debian/usr/lib/postgresql/$wanted_postgres
	elif [[ -z $PG_CONFIG ]]; then
		fetch_postgres "$wanted_postgres" "$prefix"
	elif [[ -d ${PG_CONFIG%/*}/../conda-meta ]] && has micromamba; then
		run_micromamba "$prefix" --clone "${PG_CONFIG%/bin/*}"
	else
		destdir=$sandbox/root
		bindir=$destdir$("$PG_CONFIG" --bindir)
		copy_postgres
		return
	fi
	destdir=
	bindir=$prefix/bin
	PG_CONFIG=$bindir/pg_config
}

# Files with more links belong to micromamba's cache.
hand_over_sandbox() {
	((EUID != 0)) || find "$sandbox" \( -type d -o -links 1 \) -exec chown -h nobody {} +
}

sandbox_make() {
	as_server_user make -s -C "$sandbox/idgen" PG_CONFIG="$PG_CONFIG" DESTDIR="$destdir" "$@"
}

# IDGEN_COMPILERS can name a folder of wrappers for the compilers, such as ccache's.
# Only these builds use them, so that a test of the build meets the real compiler.
sandbox_build() {
	PATH=${IDGEN_COMPILERS:+$IDGEN_COMPILERS:}$PATH sandbox_make -j "$(getconf _NPROCESSORS_ONLN)" "$@"
}

build_and_install() {
	echo "Building idgen for $("$PG_CONFIG" --version)"
	sandbox_build
	sandbox_make install
}

# Puts pg_idgen beside psql. Needs need_cli_packages.
build_and_install_cli() {
	sandbox_build install-cli
}

# Sets $sandbox, an empty folder that goes away with the script.
open_sandbox() {
	local parent=${TMPDIR:-/tmp}
	((EUID != 0)) || has setpriv || die "Please run this as an ordinary user."

	# Socket paths are short, and make cannot take spaces.
	if ((${#parent} > 40)) || [[ $parent != /* || $parent == *[^[:alnum:]/._-]* ]] ||
		! as_server_user test -w "$parent"; then
		parent=/tmp
	fi
	sandbox=$(mktemp -d "$parent/idgen.XXXXXX")
	trap remove_sandbox EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP
}

# Nothing in the environment may lead to another server.
enter_sandbox() {
	local name
	hand_over_sandbox
	cd "$sandbox" || exit
	for name in "${!PG@}"; do
		[[ $name == PG_CONFIG ]] || unset "$name"
	done
	export HOME=$sandbox TMPDIR=$sandbox PATH=$bindir:$PATH LC_ALL=C
	export PGHOST=$sandbox PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

# create_sandbox CHECKOUT: builds and installs. Sets $sandbox and $bindir.
create_sandbox() {
	open_sandbox
	copy_source "$1"
	provide_postgres
	enter_sandbox
	build_and_install
}

# create_portable_sandbox CHECKOUT: the same with no library, and only idgen-portable.sql built.
create_portable_sandbox() {
	open_sandbox
	copy_source "$1"
	provide_postgres
	enter_sandbox
	sandbox_make portable
}

# create_server NAME: a data directory in the sandbox.
create_server() {
	as_server_user initdb -D "$sandbox/$1" -U postgres -E UTF8 --no-sync \
		--auth-local=trust --auth-host=scram-sha-256 >/dev/null
}

# try_to_start NAME [OPTIONS]: its socket is in its data directory.
try_to_start() {
	as_server_user pg_ctl start -s -D "$sandbox/$1" -l "$sandbox/$1.log" \
		-o "-c listen_addresses= -k $sandbox/$1 ${2:-}"
}

start() {
	try_to_start "$@" || die "$(cat "$sandbox/$1.log")"
}

stop() {
	as_server_user pg_ctl stop -s -D "$sandbox/$1"
}

# sql NAME [PSQL ARGUMENTS]: prints bare values.
sql() {
	psql -X -q -At -v ON_ERROR_STOP=1 -h "$sandbox/$1" "${@:2}"
}

# From now on, psql connects as a role that owns a database and is no superuser.
become_owner() {
	psql -X -q -c 'CREATE ROLE app LOGIN' -c 'CREATE DATABASE app OWNER app'
	export PGUSER=app PGDATABASE=app
}

# The one that psql reaches by default.
start_server() {
	create_server server
	start server "-k $sandbox"
}
