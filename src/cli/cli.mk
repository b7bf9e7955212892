# The program pg_idgen.  It needs neither PGXS nor a server's headers, so it
# builds on a machine that has only libpq.

# "serve" needs epoll, so on other systems the program only migrates.
CLI_SYSTEM := $(shell uname -s)
with_serve = $(filter Linux,$(CLI_SYSTEM))

CLI_SOURCES = $(call find_files,src/cli/*.c src/cli/migrate/*.c $(if $(with_serve),src/cli/serve/*.c)) \
	$(filter %.c,$(PURE_SOURCES)) src/lease/calls.c src/lease/idgen_libpq.c
CLI_OBJS = $(CLI_SOURCES:src/%.c=build-cli/%.o)
CLI_LIBRARIES = $(if $(with_serve),libmicrohttpd jansson) libsodium

# Not CFLAGS, which PGXS fills with the flags of the server.
CLI_CFLAGS = -O2 -g -Wall $(COPT)
CLI_CPPFLAGS =
CLI_LDFLAGS =
CLI_BINDIR = $(shell $(PG_CONFIG) --bindir)

# A libpq outside the system's folders must also be found when the program runs.
libpq_folder = $(filter-out /usr/lib /usr/lib64 /usr/lib/%-gnu,$(shell $(PG_CONFIG) --libdir))
cli_cppflags = -D_GNU_SOURCE -DFRONTEND -DNDEBUG -DIDGEN_VERSION='"$(EXTVERSION)"' -Ibuild-cli -I$(TOP)src \
	$(if $(with_serve),,-DWITHOUT_SERVE) \
	$(shell $(PKG_CONFIG) --cflags $(CLI_LIBRARIES)) -I$(shell $(PG_CONFIG) --includedir) $(CLI_CPPFLAGS)
cli_libs = $(shell $(PKG_CONFIG) --libs $(CLI_LIBRARIES)) \
	$(foreach folder,$(libpq_folder),-L$(folder) -Xlinker -rpath -Xlinker $(folder)) -lpq -lm

# $(call need,COMMAND,WHAT,DEBIAN PACKAGE,RPM PACKAGE)
need = $(if $(shell ($(1)) >/dev/null 2>&1 || echo no),$(error pg_idgen needs $(2). $(call advice,$(3),$(4))))

cli: pg_idgen

pg_idgen: $(CLI_OBJS)
	$(CC) $(CLI_CFLAGS) $(CLI_LDFLAGS) -pthread -o $@ $^ $(cli_libs)

build-cli/%.o: $(TOP)src/%.c $(wildcard $(addprefix $(TOP)src/,*/*.h */*/*.h)) $(TOP)idgen.control | cli-packages
	@mkdir -p $(@D)
	$(CC) $(CLI_CFLAGS) -pthread $(cli_cppflags) -c -o $@ $<

cli-packages:
	$(call need,$(CC) --version,a compiler,build-essential,gcc)
	$(call need,test -f "$$($(PG_CONFIG) --includedir)/libpq-fe.h",libpq,libpq-dev,libpq-devel)
	$(call need,$(PKG_CONFIG) --version,pkg-config,pkg-config,pkgconf-pkg-config)
	$(call need,$(PKG_CONFIG) --exists libsodium,libsodium,libsodium-dev,libsodium-devel)
ifneq ($(with_serve),)
	$(call need,$(PKG_CONFIG) --exists jansson,Jansson,libjansson-dev,jansson-devel)
	$(call need,$(PKG_CONFIG) --atleast-version=0.9.75 libmicrohttpd,libmicrohttpd 0.9.75 or later,libmicrohttpd-dev,libmicrohttpd-devel)
endif

build-cli/cli/serve/api.o: build-cli/openapi.inc
build-cli/cli/migrate/migrate.o: build-cli/migrate.inc

as_c_string = -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/'

build-cli/openapi.inc: $(TOP)src/cli/serve/openapi.json
	@mkdir -p $(@D)
	sed -e 's/@VERSION@/$(EXTVERSION)/' $(as_c_string) $< > $@

# The program has its own copy of the extension's functions for migration, so that it works where idgen is not installed.
migrate_sql = $(addprefix $(TOP)src/cli/migrate/,$(addsuffix .sql,$(1)))
build-cli/migrate.inc: $(call migrate_sql,session) $(addprefix $(TOP),$(MIGRATION_PARTS)) \
		$(call migrate_sql,request replicas survey copy steps advance)
	@mkdir -p $(@D)
	for file in $^; do \
		case $$file in *sql/migration/*) schema=pg_temp ;; *) schema=idgen_catalog ;; esac; \
		sed -e "s/idgen_catalog\./$$schema./g" $(as_c_string) $$file && echo , || exit; \
	done > $@

install-cli: pg_idgen
	mkdir -p '$(DESTDIR)$(CLI_BINDIR)'
	install -m 755 pg_idgen '$(DESTDIR)$(CLI_BINDIR)/pg_idgen'

uninstall-cli:
	rm -f '$(DESTDIR)$(CLI_BINDIR)/pg_idgen'

.PHONY: cli cli-packages install-cli uninstall-cli
