# The TAP tests.  Not part of installcheck: they start servers of their own.

PROVE_TESTS = test/t/*.pl
TAP_MODULES ?= $(top_srcdir)/src/test/perl

test/bin/%.so: test/lib/%.c
	mkdir -p $(@D)
	$(CC) -Wall -shared -fPIC -o $@ $< -ldl

# Where the server was built without TAP tests, PGXS's own recipe would run
# nothing, and succeed.
tapcheck: test/bin/faulty_disk.so test/bin/plain_select.so
	@test -f '$(TAP_MODULES)/PostgreSQL/Test/Cluster.pm' || { \
		echo 'This server has no PostgreSQL::Test. Set TAP_MODULES to the src/test/perl of another.' >&2; \
		exit 1; }
	rm -rf tmp_check
	mkdir tmp_check
	TESTDIR='$(CURDIR)' TESTDATADIR='$(CURDIR)/tmp_check' TESTLOGDIR='$(CURDIR)/tmp_check/log' \
		PATH="$(bindir):$$PATH" PGPORT=65432 PG_REGRESS='$(top_builddir)/src/test/regress/pg_regress' \
		prove -I '$(TAP_MODULES)' -I test/lib $(PROVE_FLAGS) $(PROVE_TESTS)

.PHONY: tapcheck
