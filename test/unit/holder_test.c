/*
 * holder_test.c
 *	  The names of holders, and which of them count as predecessors.
 */
#include <string.h>

#include "check.h"
#include "snowflake/holder.h"

static HolderMatch
match(HolderFacts a, HolderFacts b)
{
	Holder first = holder_from_facts(&a);
	Holder second = holder_from_facts(&b);

	return holder_match(&first, &second);
}

static void
holders_tell_changes_from_copies(void)
{
	const HolderFacts base = {1, 1, "host", "/data", 50, 900};
	const HolderFacts no_birth = {1, 1, "host", "/data", 50, 0};
	const struct
	{
		HolderFacts facts;
		HolderMatch want;
	} cases[] = {{{1, 1, "host", "/data", 50, 900}, HOLDER_SELF},
				 {{2, 1, "host", "/data", 50, 900}, HOLDER_PREDECESSOR},
				 {{1, 2, "host", "/data", 50, 900}, HOLDER_PREDECESSOR},
				 {{1, 1, "other", "/data", 50, 900}, HOLDER_PREDECESSOR},
				 {{1, 1, "host", "/moved", 50, 900}, HOLDER_PREDECESSOR},
				 {{1, 1, "host", "/data", 51, 901}, HOLDER_PREDECESSOR},
				 {{1, 1, "host", "/copy", 51, 901}, HOLDER_OTHER},
				 {{1, 1, "other", "/data", 50, 901}, HOLDER_OTHER}};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		CHECK_EQUAL(match(base, cases[i].facts), cases[i].want);
	CHECK_EQUAL(match(no_birth, (HolderFacts){1, 1, "other", "/data", 50, 0}),
				HOLDER_OTHER);
	CHECK_EQUAL(match(no_birth, (HolderFacts){1, 1, "host", "/moved", 50, 0}),
				HOLDER_PREDECESSOR);
}

static void
another_hardware_address_makes_a_successor(void)
{
	const HolderFacts none = {1, 2, "host", "/data", 50, 900, 0};
	const HolderFacts card = {1, 2, "host", "/data", 50, 900, 0x02aa00000001};
	const HolderFacts clone = {1, 2, "host", "/data", 50, 900, 0x02aa00000002};
	Holder without = holder_from_facts(&none);
	Holder with = holder_from_facts(&card);

	CHECK_EQUAL(match(card, card), HOLDER_SELF);
	CHECK_EQUAL(match(card, clone), HOLDER_PREDECESSOR);
	CHECK_EQUAL(match(card, none), HOLDER_PREDECESSOR);
	CHECK_EQUAL(with.directory, without.directory);
	CHECK_EQUAL(with.host_path, without.host_path);

	/* Both are stored, so neither may change. */
	CHECK_EQUAL(without.server, 0x15a659fb593a7fe1);
	CHECK_EQUAL(with.server, 0x7abf4a3b3955eb3f);
}

static void
text_that_only_resembles_a_name_is_another_holder(void)
{
	static const char *const lookalikes[] = {
		"0123456789abcdef-0000000000000001-000000000000000",
		"0123456789abcdef-0000000000000001-00000000000000020",
		"0123456789abcdef-0000000000000001 0000000000000002",
		"0123456789abcdef-0000000000000001-000000000000000g",
		"0123456789abcdef-0000000000000001-00000000000000\xc3\xa9",
		"0000000000000000-0000000000000001-0000000000000002",
		"0123456789ABCDEF-0000000000000001-0000000000000002",
		"0123456789abcdef00000000000000010000000000000002",
		"0123456789abcdef",
		"some application",
		""};
	Holder real =
		holder_from_text("0123456789abcdef-0000000000000001-0000000000000002");

	CHECK_EQUAL(real.server, 0x0123456789abcdef);
	for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
	{
		Holder other = holder_from_text(lookalikes[i]);

		CHECK(!holder_is_nobody(&other));
		CHECK_EQUAL(holder_match(&real, &other), HOLDER_OTHER);
	}
}

static void
a_name_reads_back_as_its_holder(void)
{
	Holder holder =
		holder_from_facts(&(HolderFacts){1, 1, "host", "/data", 50, 900});
	Holder parsed;
	char text[HOLDER_TEXT_SIZE];

	holder_format(&holder, text);
	parsed = holder_from_text(text);
	CHECK_EQUAL(memcmp(&parsed, &holder, sizeof(Holder)), 0);
}

void
test_holder(void)
{
	holders_tell_changes_from_copies();
	another_hardware_address_makes_a_successor();
	text_that_only_resembles_a_name_is_another_holder();
	a_name_reads_back_as_its_holder();
}
