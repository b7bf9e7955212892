EXTENSION = idgen
EXTVERSION = 0.1.0

MODULE_big = idgen
MODULES = src/libpq/idgen_libpq
SOURCES = $(filter-out $(MODULES).c,$(sort $(wildcard src/*.c src/*/*.c)))
HEADER_FILES = $(wildcard src/*.h src/*/*.h)
OBJS = $(SOURCES:.c=.o)

SQL_PARTS = $(patsubst %,sql/extension/%.sql,header layout generators reading leases coordinator status)
DATA_built = sql/idgen--$(EXTVERSION).sql

REGRESS = snowflake layout reading uuid privileges coordinator catalog
PROVE_TESTS = test/t/*.pl
EXTRA_CLEAN = test/bin tmp_check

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

$(DATA_built): $(SQL_PARTS)
	cat $^ > $@

include test/core.mk

test/bin/%.so: test/lib/%.c
	mkdir -p $(@D)
	$(CC) -Wall -shared -fPIC -o $@ $< -ldl

# Not part of installcheck: these start servers of their own.
tapcheck: PG_PROVE_FLAGS += -I test/lib
tapcheck: test/bin/faulty_disk.so test/bin/plain_select.so
	$(prove_installcheck)

.PHONY: tapcheck
