# The programs that test the pure files of src/.  They build without the server's
# headers and flags, which hide overflow.

PURE_FILES = $(PURE_SOURCES) $(wildcard test/support/*.[ch])
PARSER_FILES = $(filter-out %_main.c,$(wildcard test/parsers/*.[ch]))
SIM_FILES = $(wildcard test/sim/*.[ch])

TEST_CC = $(CC)
TEST_FLAGS = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_CC ?= clang

define build_pure_test
mkdir -p $(@D)
$(TEST_CC) -g -Wall $(TEST_FLAGS) -Isrc -Itest $(SODIUM_CFLAGS) -o $@ \
	$(filter %.c,$^) $(SODIUM_LIBS)
endef

test/bin/unit: $(wildcard test/unit/*.[ch]) $(PURE_FILES)
	$(build_pure_test)

test/bin/property: test/parsers/property_main.c $(PARSER_FILES) $(PURE_FILES)
	$(build_pure_test)

test/bin/fuzz-%: TEST_CC = $(FUZZ_CC)
test/bin/fuzz-%: TEST_FLAGS += -fsanitize=fuzzer -DPARSER=$*_parser
test/bin/fuzz-%: test/parsers/fuzz_main.c $(PARSER_FILES) $(PURE_FILES)
	$(build_pure_test)

test/bin/sim-fast: TEST_FLAGS = -O2
test/bin/sim test/bin/sim-fast: $(SIM_FILES) $(PURE_FILES)
	$(build_pure_test)

unitcheck propertycheck simcheck: %check: test/bin/%
	$<

.PHONY: unitcheck propertycheck simcheck
