# shellcheck shell=bash
# The part of scripts/demo for --portable.
# shellcheck disable=SC2154 # the caller sets $checkout, and $sandbox

show_portable() {
	start_server
	become_owner

	echo "A role without superuser rights runs idgen-portable.sql, which is plain SQL."
	echo
	psql -X -q -v ON_ERROR_STOP=1 -f "$sandbox/idgen/idgen-portable.sql"
	psql -X -q -v ON_ERROR_STOP=1 -P pager=off -e -f "$checkout/scripts/demo.sql"
}
