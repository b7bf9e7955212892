# shellcheck shell=bash
# What the package tests share. The first check that fails ends the run.
# shellcheck disable=SC2154 # open_sandbox sets $sandbox

pass() {
	echo "ok - $1"
}

# expect WHAT WANTED GOT
expect() {
	[[ $3 == "$2" ]] || die "not ok - $1" "wanted: $2" "got:    $3"
	pass "$1"
}

# capture COMMAND...: shows the output only of a failure.
capture() {
	"$@" >"$sandbox/output" 2>&1 </dev/null || die "$(tail -n 40 "$sandbox/output")" "not ok - $*"
}

quietly() {
	capture as_server_user "$@"
}

# await NAME QUERY: until it gives true.
await() {
	local deadline=$((SECONDS + 60))
	until [[ $(sql "$1" -c "$2") == t ]]; do
		((SECONDS < deadline)) || die "not ok - waited in vain for: $2"
		sleep 0.1
	done
}

# Goes into a new clone. Debian's tools write beside it, so it has a parent.
enter_clone() {
	quietly git clone "file://$sandbox/idgen.git" "$sandbox/work/idgen"
	cd "$sandbox/work/idgen" || exit
}

delete_clone() {
	cd "$sandbox" || exit
	rm -rf "$sandbox/work"
}

list_installed_files() {
	find "$sandbox/root" ! -type d | sort
}

remove_installed_files() {
	list_installed_files | comm -13 "$sandbox/files-before" - | xargs rm
}

control_version() {
	awk -F "'" '/^default_version/ { print $2 }' idgen.control
}

# pkg_config_without LIBRARY...: prints a PKG_CONFIG that knows all but those.
pkg_config_without() {
	local folder path library
	folder=$(as_server_user mktemp -d)
	for path in $(pkg-config --variable pc_path pkg-config | tr : ' '); do
		[[ ! -d $path ]] || cp -RLn "$path/." "$folder"
	done
	for library; do
		rm "$folder/$library.pc"
	done
	echo "env PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$folder pkg-config"
}

# without FILE COMMAND...: of the private PostgreSQL.
without() {
	mv "$1" "$1.away"
	"${@:2}"
	mv "$1.away" "$1"
}

# without_server_headers COMMAND...: as on a machine that has only libpq.
without_server_headers() {
	without "$("$PG_CONFIG" --pgxs)" without "$("$PG_CONFIG" --includedir-server)" "$@"
}
