#!/bin/sh
# Debian's packages enable and start their services, but the tests start their own copies. So while
# install_missing_packages runs apt-get, links to this script stand in for the tools that packages do that with.
# The links are in a folder that is first on the PATH, beside a list of the packages that the machine had before.
set -eu

tool=${0##*/}
PATH=${PATH#*:}

# A package may have taken the link for a sign that the machine has the tool, such as systemctl.
command -v "$tool" >/dev/null || exit 0

# A package that was here already is only being upgraded, and its service must come back as it was.
if [ -z "${DPKG_MAINTSCRIPT_PACKAGE:-}" ] || grep -qxF "$DPKG_MAINTSCRIPT_PACKAGE" "${0%/*}/installed"; then
	exec "$tool" "$@"
fi

# instead_of_enabling ACTION ARGUMENT...
instead_of_enabling() {
	action=$1
	shift
	for argument; do
		shift
		[ "$argument" != enable ] || argument=$action
		set -- "$@" "$argument"
	done
	deb-systemd-helper "$@"
}

# A service is recorded as disabled, and not just left out, as the package's next upgrade would then enable it.
case "$tool $* " in
'update-rc.d '*' defaults '*)
	update-rc.d "$1" defaults
	update-rc.d "$1" disable || true # It fails if the script starts in no runlevel.
	;;
'deb-systemd-helper'*' enable '*)
	instead_of_enabling update-state "$@"
	instead_of_enabling disable "$@" # A package that was removed but not purged has left its links.
	;;
'invoke-rc.d '* | 'deb-systemd-invoke '* | systemctl*' enable '* | systemctl*'start '*) ;;
'pg_createcluster '*)
	echo "$DPKG_MAINTSCRIPT_PACKAGE gets no cluster, as the scripts make their own. pg_createcluster can add one." >&2
	;;
*) exec "$tool" "$@" ;;
esac
