# What scripts/coverage adds to the Makefile.

# Optimizing merges lines, so that one may seem to have run in place of another.
COPT = --coverage -O0

# The pure tests link the library's objects.  Compiled in one command, files of
# one name in two folders would overwrite each other's counts.
override PURE_FILES = $(wildcard test/support/*.[ch])
override TEST_FLAGS = --coverage $(patsubst %.c,%.o,$(filter %.c,$(PURE_SOURCES)))

override SHLIB_LINK = $(SODIUM_LIBS) test/coverage/counts.o
idgen.so: test/coverage/counts.o
test/coverage/counts.o: override CPPFLAGS += -DCOUNTS_FOLDER='"$(abspath ../counts)"'

# PGXS looks for the sources beside the first file in this list.
MAKEFILE_LIST :=
