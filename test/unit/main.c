/*
 * main.c
 *	  Runs the unit tests and counts their checks.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "snowflake/layout_text.h"

static int passed;
static int failed;

void
check_equal(const char *file, int line, const char *what, int64_t got,
			int64_t want)
{
	*(got == want ? &passed : &failed) += 1;
	if (got != want)
		printf("%s:%d: %s is %lld, expected %lld\n", file, line, what,
			   (long long) got, (long long) want);
}

void
check_text(const char *file, int line, const char *got, const char *want)
{
	*(strcmp(got, want) == 0 ? &passed : &failed) += 1;
	if (strcmp(got, want) != 0)
		printf("%s:%d: got \"%s\", expected \"%s\"\n", file, line, got, want);
}

Layout
layout_of(const char *text)
{
	Layout layout;
	LayoutError error;

	if (!layout_parse(text, &layout, &error))
	{
		printf("cannot parse \"%s\": %s\n", text, error.detail);
		exit(1);
	}
	return layout;
}

Generator
generator_of(const char *layout_text, int32_t machine_id, int64_t floor_ms)
{
	Generator generator = {0};
	Layout layout = layout_of(layout_text);

	generator_start(&generator, &layout, machine_id, floor_ms);
	generator.horizon_tick = layout_last_tick(&layout) + 1;
	return generator;
}

int
main(void)
{
	test_layout();
	test_generator();
	test_running_ahead();
	test_clock_history();
	test_state_file();
	test_holder();
	test_stored();
	test_machine_id();
	test_pick();
	test_record();
	test_untrusted();
	test_first_call();
	test_claims();
	test_lease_request();
	test_leased();
	test_migration();
	test_schemes();
	test_block_cache();
	test_causality();

	test_free_all();
	printf("%d passed, %d failed\n", passed, failed);
	return failed > 0;
}
