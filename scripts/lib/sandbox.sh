# shellcheck shell=bash
# A temporary folder with a copy of the source, a private copy of PostgreSQL to
# install into, and servers that listen only there. Needs packages.sh.

# PostgreSQL does not run as root.
as_server_user() {
	if ((EUID == 0)); then
		setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
	else
		"$@"
	fi
}

# Also stops the servers of a TAP test that was interrupted.
remove_sandbox() {
	local pid_file
	trap '' INT TERM HUP
	cd /
	while IFS= read -r pid_file; do
		as_server_user "$bindir/pg_ctl" stop -s -m immediate -D "${pid_file%/*}" ||
			true
	done < <(find "$sandbox" -name postmaster.pid 2>/dev/null) >/dev/null 2>&1
	chmod -R u+rwX "$sandbox" 2>/dev/null || true
	rm -rf "$sandbox"
}

# Only sources: objects in the checkout may be for another server.
copy_source() {
	mkdir "$sandbox/idgen"
	tar -C "$1" -c -f - --exclude='*.o' --exclude='*.inc' --exclude='idgen--*.sql' \
		--exclude=test/bin --exclude=node_modules \
		Makefile idgen.control README.md LICENSE docs monitoring src sql expected test |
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
	[[ $("$bindir/pg_config" --sharedir) == */"${sandbox##*/}"/* ]] || use_postgres_in_place
}

# Some builds do not run from a copy. From 18 on, a server can be told where
# else to look for extensions. The TAP tests read TEMP_CONFIG too.
use_postgres_in_place() {
	(($(postgres_major_version) >= 18)) ||
		die "This build of PostgreSQL does not run from a copy." \
			"Use make install and make installcheck instead."
	rm -rf "$sandbox/root"
	bindir=$("$PG_CONFIG" --bindir)
	export TEMP_CONFIG=$sandbox/paths.conf
	cat >"$TEMP_CONFIG" <<-EOF
		extension_control_path = '$sandbox/root$("$PG_CONFIG" --sharedir):\$system'
		dynamic_library_path = '$sandbox/root$("$PG_CONFIG" --pkglibdir):\$libdir'
	EOF
}

# A compiler that shares the server's folder does not work from the copy.
sandbox_make() {
	PATH=${PATH#"$bindir":} as_server_user make -s -C "$sandbox/idgen" PG_CONFIG="$PG_CONFIG" "$@"
}

# create_sandbox CHECKOUT: builds and installs. Sets $sandbox and $bindir.
create_sandbox() {
	local name parent=${TMPDIR:-/tmp}
	((EUID != 0)) || has setpriv || die "Please run this as an ordinary user."

	# Socket paths are short, and make cannot take spaces.
	if ((${#parent} > 40)) || [[ $parent != /* || $parent == *[^[:alnum:]/._-]* ]] ||
		! as_server_user test -w "$parent"; then
		parent=/tmp
	fi
	sandbox=$(mktemp -d "$parent/idgen.XXXXXX")
	bindir=$sandbox/root$("$PG_CONFIG" --bindir)
	trap remove_sandbox EXIT
	trap 'exit 130' INT
	trap 'exit 143' TERM HUP

	echo "Building idgen for $("$PG_CONFIG" --version)"
	unset TEMP_CONFIG
	copy_source "$1"
	copy_postgres
	((EUID != 0)) || chown -hR nobody "$sandbox"
	cd "$sandbox" || exit

	# Nothing in the environment may lead to another server.
	for name in "${!PG@}"; do
		[[ $name == PG_CONFIG ]] || unset "$name"
	done
	export HOME=$sandbox TMPDIR=$sandbox PATH=$bindir:$PATH LC_ALL=C
	export PGHOST=$sandbox PGPORT=5432 PGUSER=postgres PGDATABASE=postgres

	sandbox_make -j "$(getconf _NPROCESSORS_ONLN)"
	sandbox_make install DESTDIR="$sandbox/root"
}

# create_server NAME: a data directory in the sandbox.
create_server() {
	as_server_user initdb -D "$sandbox/$1" -U postgres -E UTF8 --no-sync \
		--auth-local=trust --auth-host=scram-sha-256 >/dev/null
	[[ -z ${TEMP_CONFIG:-} ]] || cat "$TEMP_CONFIG" >>"$sandbox/$1/postgresql.conf"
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

# The one that psql reaches by default.
start_server() {
	create_server server
	start server "-k $sandbox"
}
