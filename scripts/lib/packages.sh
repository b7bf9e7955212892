# shellcheck shell=bash
# Notes which packages are missing, and installs them.

# shellcheck source=scripts/lib/postgres.sh
source "${BASH_SOURCE[0]%/*}/postgres.sh"
# shellcheck source=scripts/lib/debian_unstable.sh
source "${BASH_SOURCE[0]%/*}/debian_unstable.sh"

missing_packages=()
keep_service_off=$(cd "${BASH_SOURCE[0]%/*}" && pwd)/keep_service_off.sh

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

# install_without_services PACKAGE...: no package that is new here, not even a dependency, enables or starts a
# service. Only this run of apt-get sees the stand-ins, so there is no setting to put back if it is interrupted.
install_without_services() (
	stand_ins=$(mktemp -d)
	trap 'rm -rf "$stand_ins"' EXIT
	for tool in update-rc.d invoke-rc.d deb-systemd-helper deb-systemd-invoke systemctl pg_createcluster; do
		ln -s "$keep_service_off" "$stand_ins/$tool"
	done
	dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' |
		awk '$1 != "not-installed" && $1 != "config-files" { print $2 }' >"$stand_ins/installed"

	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		-o DPkg::Path="$stand_ins:/usr/sbin:/usr/bin:/sbin:/bin" "$@" >/dev/null
)

install_missing_packages() {
	((${#missing_packages[@]} > 0)) || return 0
	has_apt || die "Please install these (the names are Debian's), then try again:" \
		"  ${missing_packages[*]}"

	echo "Installing missing packages with apt-get, with any services disabled: ${missing_packages[*]}"
	refresh_package_lists
	install_without_services "${missing_packages[@]}"
	missing_packages=()
}

# need_micromamba WHAT ADVICE
need_micromamba() {
	has micromamba || die "Fetching $1 from conda-forge needs micromamba on the PATH." "$2"
}

# run_micromamba FOLDER ARGUMENTS...: makes an environment that all may read.
run_micromamba() {
	(umask 022 && micromamba create --yes --quiet --prefix "$@" </dev/null >/dev/null)
}

# fetch_from_conda_forge FOLDER PACKAGE...
fetch_from_conda_forge() {
	run_micromamba "$1" --override-channels --channel conda-forge "${@:2}"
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

# Also chooses the PostgreSQL.
need_build_packages() {
	need make has make
	need gcc has cc
	need libc6-dev sh -c 'echo "#include <stdio.h>" | cc -E -'
	need pkg-config has pkg-config
	need libsodium-dev pkg-config --exists libsodium
	need_postgres
}

# For pg_idgen, besides those.
need_cli_packages() {
	need libmicrohttpd-dev pkg-config --exists libmicrohttpd
	need libjansson-dev pkg-config --exists jansson
}
