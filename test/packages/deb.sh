# shellcheck shell=bash
# Builds the Debian packages for two major versions at once, and uses them.
# shellcheck disable=SC2154 # open_sandbox sets $sandbox

# A release of Debian has only one, so this comes from its unstable suite.
SECOND_POSTGRES=19

# with_second_postgres COMMAND...: as the server's user. pg_buildext looks only in
# Debian's folders, so the second server is there too, for this command alone.
with_second_postgres() {
	local folder mounts='' unshare=(unshare --mount) become_user=as_server_user
	if ((EUID != 0)); then
		unshare+=(--map-root-user)
		become_user="unshare --map-user=$EUID --map-group=$(id -g)"
	fi
	for folder in /usr/{include,lib,share}/postgresql; do
		mounts+="mount -t overlay -o lowerdir=$folder:$sandbox/second$folder overlay $folder; "
	done
	"${unshare[@]}" bash -ec "$(declare -f as_server_user); $mounts $become_user \"\$@\"" bash "$@"
}

# pg_buildext runs the regression tests on a throwaway server of its own. Debian 12's
# passes over PostgreSQL 18 and later.
build_deb() {
	expect "debian/changelog has the version of idgen.control" \
		"$(control_version)" "$(dpkg-parsechangelog --show-field Version)"
	# No other part compiles with Debian's flags, so the cache would only cost.
	capture with_second_postgres env -u COPT -u PG_CONFIG -u USER -u LOGNAME PATH="${PATH#/usr/lib/ccache:}" \
		DEB_BUILD_OPTIONS='noautodbgsym noopt' DEB_CFLAGS_APPEND=-g0 \
		PG_SUPPORTED_VERSIONS="14 $(postgres_major_version) $SECOND_POSTGRES" dpkg-buildpackage --no-sign
	expect "one build has a package for each supported version from 15 on, and one for the program" \
		"pg-idgen postgresql-$(postgres_major_version)-idgen postgresql-$SECOND_POSTGRES-idgen" \
		"$(sed -n 's/^Binary: //p' ../idgen_*.changes)"
	expect "the build runs the regression tests" 1 "$(grep -m 1 -cE 'All [0-9]+ tests passed' "$sandbox/output")"
	# The server looks for modules in lib/postgresql/N/lib, and only an optimizer fortifies calls.
	quietly lintian --display-info --pedantic --fail-on error,warning,info,pedantic \
		--suppress-tags repeated-path-segment,hardening-no-fortify-functions ../idgen_*.changes
	pass "lintian finds nothing in the source or the binary packages"
}

# dependencies_of DEB: those that matter here, without their versions.
dependencies_of() {
	dpkg-deb --field "$1" Depends | grep -oE 'lib(jansson|microhttpd|pq|sodium)|postgresql-[0-9]+' | sort | xargs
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

# unpack_cli_deb FOLDER
unpack_cli_deb() {
	local root=$1 unit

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
}

# unpack_extension_deb VERSION FOLDER: it has no scripts, so that is all that dpkg would do.
unpack_extension_deb() {
	local file package=postgresql-$1-idgen

	expect "$package depends on its server and two libraries" "libpq libsodium postgresql-$1" \
		"$(dependencies_of "$package.deb")"
	quietly dpkg-deb --vextract "$package.deb" "$2"
	expect "each of its files has the version in its path, so both packages can be installed" "" \
		"$(grep -vE "/$|postgresql[/-]$1[/-]" "$sandbox/output")"
	for file in README.md CHANGELOG.md docs/getting-started.md monitoring/{alerts,queries}.yaml; do
		quietly test -s "$2/usr/share/doc/$package/$file"
	done
	pass "the package has the manual and the files for monitoring"
}

test_deb() {
	local file cli=$sandbox/pg-idgen

	fetch_unstable_postgres "$SECOND_POSTGRES" "$sandbox/second"
	hand_over_sandbox
	enter_clone
	build_deb
	for file in ../*.deb; do
		mv "$file" "$sandbox/$(dpkg-deb --field "$file" Package).deb"
	done
	delete_clone

	unpack_extension_deb "$(postgres_major_version)" "$sandbox/root"
	unpack_cli_deb "$cli"
	use_all deb "$cli/usr/bin" "$(find "$cli" -name pg-idgen.service)" "$cli/usr/share/pg-idgen/idgen-portable.sql"
	stop deb
	remove_installed_files

	unpack_extension_deb "$SECOND_POSTGRES" "$sandbox/second"
	PATH=$sandbox/second/usr/lib/postgresql/$SECOND_POSTGRES/bin:$PATH use_extension second-deb
	expect "that was on the second server" "$SECOND_POSTGRES" \
		"$(sql second-deb -c "SELECT current_setting('server_version_num')::int / 10000")"
	stop second-deb
}
