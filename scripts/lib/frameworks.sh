# shellcheck shell=bash
# Finds a Django, a Rails and a pg_partman that are new enough for the manual, or
# fetches them into a folder. Debian 12's are all too old. Needs packages.sh.

has_django() {
	"${DJANGO_PYTHON:-$CLIENT_PYTHON}" -c 'import django; assert django.VERSION >= (5, 0)' 2>/dev/null
}

need_django() {
	has_django && return
	[[ -z ${DJANGO_PYTHON:-} ]] || die "$DJANGO_PYTHON has no Django 5.0 or later."
	need_micromamba Django "Install that, or name a Python that has Django 5.0 or later with DJANGO_PYTHON=."
}

# provide_django FOLDER: sets DJANGO_PYTHON.
provide_django() {
	if ! has_django; then
		echo "Fetching Django from conda-forge"
		fetch_from_conda_forge "$1" django=5.2 psycopg
		DJANGO_PYTHON=$1/bin/python
	fi
	export DJANGO_PYTHON=${DJANGO_PYTHON:-$CLIENT_PYTHON}
}

# Any version: an old one still brings the compiled libraries that a new one needs.
need_rails() {
	need ruby-railties ruby -e 'gem "railties"'
	need ruby-activerecord ruby -e 'gem "activerecord"'
	need ruby-pg ruby -e 'gem "pg"'
}

# unpack_from_debian_13 FOLDER PACKAGE...: only for what is not compiled, and so runs on an older system.
unpack_from_debian_13() {
	unpack_from_debian "$1" "$(dpkg --print-architecture)" trixie apt-get download -qq "${@:2}"
}

# provide_rails FOLDER: adds to RUBYLIB, which comes before the system's gems.
provide_rails() {
	local folder
	! ruby -e 'gem "railties", ">= 7.2"' 2>/dev/null || return 0
	[[ -n $(debian_mirror) ]] || die "The tests need Rails 7.2 or later, and can fetch it only on Debian."
	echo "Fetching Rails from Debian 13"
	unpack_from_debian_13 "$1" ruby-{railties,active{model,record,support},action{pack,view}} \
		ruby-{connection-pool,loofah,rails-html-sanitizer}
	for folder in "$1"/usr/share/rubygems-integration/all/gems/*/lib; do
		export RUBYLIB=$folder${RUBYLIB:+:$RUBYLIB}
	done
}

# provide_partman FOLDER SHAREDIR: but for its worker, which the tests do not use, it is plain SQL and fits any
# server. Away from Debian the server keeps what it has, and the tests are skipped if that is too old.
provide_partman() {
	has_apt && [[ -n $(debian_mirror) ]] || return 0
	echo "Fetching pg_partman from Debian 13"
	unpack_from_debian_13 "$1" postgresql-17-partman
	install -m 644 "$1"/usr/share/postgresql/17/extension/* "$2/extension"
}
