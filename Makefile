EXTENSION = idgen
EXTVERSION = 0.1.0

MODULE_big = idgen
MODULES = src/libpq/idgen_libpq
SOURCES = $(filter-out $(MODULES).c,$(sort $(wildcard src/*.c src/*/*.c)))
HEADER_FILES = $(wildcard src/*.h src/*/*.h)
OBJS = $(SOURCES:.c=.o)

SQL_PARTS = $(patsubst %,sql/extension/%.sql,header layout snowflake_type generators reading queries \
	text_forms masking ulid_type ordered_ids string_ids tickets logical_clocks vector_clock \
	leases migration coordinator status)
DATA_built = sql/idgen--$(EXTVERSION).sql

REGRESS = snowflake layout reading queries adopt backfill uuid snowflake_type text_forms masking \
	ordered_ids ulid_type string_ids tickets logical_clocks vector_clock privileges coordinator catalog interface
EXTRA_CLEAN = src/adopt/queries.inc test/bin tmp_check

PG_CONFIG ?= pg_config
PKG_CONFIG ?= pkg-config
SODIUM_CFLAGS := $(shell $(PKG_CONFIG) --cflags libsodium 2>/dev/null)
SODIUM_LIBS := $(shell $(PKG_CONFIG) --libs libsodium 2>/dev/null || echo -lsodium)

# The server loads libraries into one namespace, so export only what SQL calls.
# JIT cannot inline code that uses hidden symbols, so there is no bitcode.
PG_CPPFLAGS = -Isrc -I$(libpq_srcdir) $(SODIUM_CFLAGS)
PG_CFLAGS = -fvisibility=hidden
SHLIB_LINK = $(SODIUM_LIBS)
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS) $(MODULES).o: $(HEADER_FILES)

$(MODULES)$(DLSUFFIX): LDFLAGS_SL += $(libpq)

$(OBJS): src/adopt/queries.inc

# A macro for each file, without its comments: widen.sql becomes WIDEN_SQL.
src/adopt/queries.inc: $(sort $(wildcard src/adopt/sql/*.sql))
	for file in $^; do \
		printf '#define %s_SQL \\\n' "$$(basename $$file .sql | LC_ALL=C tr a-z A-Z)"; \
		sed -e '/^[[:space:]]*--/d' -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n" \\/' $$file; \
		echo; \
	done > $@

$(DATA_built): $(SQL_PARTS) Makefile
	cat $(SQL_PARTS) > $@

include test/core.mk
include test/tap.mk
