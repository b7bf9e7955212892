# shellcheck shell=bash
# Unpacks packages of another Debian suite or architecture into a folder, such as a
# PostgreSQL that only the unstable or experimental suite has. It installs nothing
# and leaves the system's apt state alone. Part of packages.sh.

DEBIAN_KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# Prints the address from which this machine gets Debian's main archive.
debian_mirror() {
	# shellcheck disable=SC2016 # apt fills in the field
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# create_apt_state FOLDER ARCHITECTURE SUITE...: for APT_CONFIG=FOLDER/apt.conf. The machine's
# settings for downloads still apply, but not its hooks, which change the system's files.
create_apt_state() {
	local suite mirror
	mirror=$(debian_mirror)
	mkdir -p "$1"/{lists,empty}
	touch "$1/status"
	for suite in "${@:3}"; do
		echo "deb [signed-by=$DEBIAN_KEYRING] $mirror $suite main"
	done >"$1/sources.list"
	apt-config dump --no-empty Acquire >"$1/apt.conf"
	cat >>"$1/apt.conf" <<-END
		Dir::State "$1";
		Dir::State::status "$1/status";
		Dir::Cache "$1";
		Dir::Etc::main "$1/none";
		Dir::Etc::parts "$1/empty";
		Dir::Etc::preferences "$1/preferences";
		Dir::Etc::preferencesparts "$1/empty";
		Dir::Etc::sourcelist "$1/sources.list";
		Dir::Etc::sourceparts "$1/empty";
		APT::Architecture "$2";
		APT::Architectures "$2";
		APT::Sandbox::User "$(id -un)";
	END
}

# unpack_from_debian FOLDER ARCHITECTURE SUITES COMMAND...: the command runs with an
# apt that knows only those suites, and downloads packages into the current folder.
unpack_from_debian() (
	umask 022
	# shellcheck disable=SC2086 # one word for each suite
	create_apt_state "$1/apt" "$2" $3
	export APT_CONFIG=$1/apt/apt.conf
	cd "$1/apt" || exit
	apt-get update -qq --error-on=any
	"${@:4}"
	for package in *.deb; do
		dpkg-deb --extract "$package" "$1"
	done
	rm -rf "$1/apt"
)

# with_libraries PACKAGE...: prints them and, recursively, the libraries that they
# need. apt's resolver would add Perl and more, which unstable often cannot supply.
# LLVM is left out, as it is larger than all the rest and only JIT uses it.
with_libraries() {
	local known='' packages
	packages=$(printf '%s\n' "$@" | sort)
	while [[ $packages != "$known" ]]; do
		known=$packages
		# shellcheck disable=SC2086 # one word for each package
		packages=$({ echo "$known" && apt-cache depends $known |
			sed -n '/libllvm/d; s/^ *\(Pre\)\?Depends: \(z\?lib.*\)/\2/p'; } | sort -u)
	done
	echo "$packages"
}

# download_postgres VERSION: into the current folder.
download_postgres() {
	local release
	release=$(apt-cache show --no-all-versions "postgresql-$1" | sed -n 's/^Version: //p') ||
		die "Debian's unstable and experimental suites have no PostgreSQL $1."

	# Each suite has a libpq, and only the server's own is sure to be new enough.
	printf 'Package: libpq5 libpq-dev\nPin: version %s\nPin-Priority: 990\n' "$release" >preferences
	# shellcheck disable=SC2046 # one word for each package
	apt-get download -qq "postgresql-server-dev-$1" libpq-dev \
		$(with_libraries "postgresql-$1" "postgresql-client-$1")
}

# use_own_loader FOLDER: the programs need a newer C library than the system's.
# An RPATH, unlike a RUNPATH, also serves the libraries that a program loads.
use_own_loader() {
	local program loader
	while IFS= read -r program; do
		loader=$(patchelf --print-interpreter "$program" 2>/dev/null) || continue
		loader=$(realpath "$1/usr$loader")
		patchelf --set-interpreter "$loader" "$program"
		patchelf --force-rpath --set-rpath "${loader%/*}" "$program"
	done < <(find "$1/usr/lib/postgresql" -type f -perm -100)
}

# fit_to_our_compiler FOLDER VERSION: the server was configured for a newer one,
# with more warnings, and for a C library whose headers declare more.
fit_to_our_compiler() {
	local option options makefile=$1/usr/lib/postgresql/$2/lib/pgxs/src/Makefile.global
	read -ra options < <(sed -n 's/^CFLAGS = //p' "$makefile")
	for option in "${options[@]}"; do
		cc -Wall "$option" -E - </dev/null >/dev/null 2>&1 ||
			sed -i -E "/^CFLAGS = /s: $option( |$): :" "$makefile"
	done
	sed -i -E 's/^(#define HAVE_DECL_STRL(CAT|CPY)) 1/\1 0/' \
		"$1/usr/include/postgresql/$2/server/pg_config.h"
}

# fetch_unstable_postgres VERSION FOLDER: the programs go to
# FOLDER/usr/lib/postgresql/VERSION/bin.
fetch_unstable_postgres() (
	echo "Fetching PostgreSQL $1 from Debian's unstable and experimental suites"
	umask 022
	unpack_from_debian "$2" "$(dpkg --print-architecture)" 'unstable experimental' download_postgres "$1"
	use_own_loader "$2"
	fit_to_our_compiler "$2" "$1"
)
