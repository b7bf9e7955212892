/*
 * vector_clock.c
 *	  Stored vector clocks: they agree with plain arrays of counts, they form a
 *	  lattice, and no damage makes a reader overrun.
 */
#include <string.h>

#include "clocks/vector_clock.h"
#include "parser.h"
#include "support/vectors.h"

/* Some are the beginnings of others, and one has high bits. */
static const char *const nodes[] = {"b", "a", "\xc3\xa9", "ab", "A", "abc"};

#define NODE_COUNT ((int) COUNT_OF(nodes))

typedef struct Model
{
	int64_t counts[NODE_COUNT];
} Model;

/* Near to each other, so that all four answers are common. */
static Model
model_near(Dice *dice, Model model, int odds)
{
	static const int64_t counts[] = {0, 0, 1, 2, 255, 256, INT64_MAX};

	for (int i = 0; i < NODE_COUNT; i++)
	{
		if (dice_one_in(dice, odds))
			model.counts[i] = DICE_PICK(dice, counts);
	}
	return model;
}

static Vector
store(Model model)
{
	VectorEntry entries[NODE_COUNT];
	uint8_t bytes[MAX_INPUT_SIZE];
	size_t size;

	for (int i = 0; i < NODE_COUNT; i++)
		entries[i] = (VectorEntry){nodes[i], strlen(nodes[i]), model.counts[i]};
	REQUIRE(vector_sort(entries, NODE_COUNT) == NULL);
	size = vector_write(entries, NODE_COUNT, bytes);
	return (Vector){test_copy(bytes, size), size};
}

static bool
same(Vector a, Vector b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static bool
at_most(Vector a, Vector b)
{
	Causality order = vector_compare(a, b);

	return order == CAUSALITY_BEFORE || order == CAUSALITY_EQUAL;
}

static void
require_agreement(Model a, Model b)
{
	Model highest;
	bool a_leads = false;
	bool b_leads = false;

	for (int i = 0; i < NODE_COUNT; i++)
	{
		REQUIRE(vector_count_of(store(a), nodes[i], strlen(nodes[i])) ==
				a.counts[i]);
		a_leads |= a.counts[i] > b.counts[i];
		b_leads |= b.counts[i] > a.counts[i];
		highest.counts[i] =
			a.counts[i] > b.counts[i] ? a.counts[i] : b.counts[i];
	}
	REQUIRE(same(merge(store(a), store(b)), store(highest)));
	REQUIRE(vector_compare(store(a), store(b)) ==
			(a_leads && b_leads ? CAUSALITY_CONCURRENT
			 : a_leads			? CAUSALITY_AFTER
			 : b_leads			? CAUSALITY_BEFORE
								: CAUSALITY_EQUAL));
}

static void
require_lattice(Vector a, Vector b, Vector c)
{
	Vector empty = store((Model){{0}});

	REQUIRE(same(merge(a, a), a));
	REQUIRE(same(merge(a, empty), a));
	REQUIRE(same(merge(a, b), merge(b, a)));
	REQUIRE(same(merge(merge(a, b), c), merge(a, merge(b, c))));

	/* A partial order, of which the merge is the least upper bound. */
	REQUIRE((at_most(a, b) && at_most(b, a)) == same(a, b));
	REQUIRE(!(at_most(a, b) && at_most(b, c)) || at_most(a, c));
	REQUIRE(at_most(a, b) == same(merge(a, b), b));
	REQUIRE((at_most(a, c) && at_most(b, c)) == at_most(merge(a, b), c));
}

static void
round_trip(Dice *dice, Input *written)
{
	Model a = model_near(dice, (Model){{0}}, 1);
	Model b = model_near(dice, a, 3);
	Model c = model_near(dice, b, 3);
	Vector stored = store(a);

	require_agreement(a, b);
	require_lattice(stored, store(b), store(c));
	written->size = stored.size;
	memcpy(written->bytes, stored.bytes, stored.size);
}

static bool
examine(const uint8_t *bytes, size_t size)
{
	Vector clock = {test_copy(bytes, size), size};
	Vector sound = store((Model){{1, 2, 3}});
	VectorEntry entry;

	REQUIRE(merge(clock, sound).size <= size + sound.size);
	REQUIRE(vector_compare(clock, clock) == CAUSALITY_EQUAL);
	while (vector_read(&clock, &entry))
		REQUIRE(clock.size < size);
	return clock.size == 0;
}

const Parser vector_clock_parser = {"vector_clock", round_trip, examine};
