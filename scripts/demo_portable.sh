# shellcheck shell=bash
# The part of scripts/demo for --portable.
# shellcheck disable=SC2154 # the caller sets $checkout, and $sandbox

show_portable() {
	start_server
	become_owner

	echo "A role without superuser rights installs the portable edition. No C library is loaded:"
	printf '\n$ psql -f idgen-portable.sql\n'
	psql -X -v ON_ERROR_STOP=1 -f "$sandbox/idgen/idgen-portable.sql"
	psql -X -v ON_ERROR_STOP=1 -P pager=off -e \
		-c "SELECT current_user, current_setting('is_superuser') AS is_superuser;" -f "$checkout/scripts/demo.sql"
}
