/*
 * vector_clock.c
 *	  Merges and compares vector clocks, by walking two of them side by side.
 *
 * Pure C.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "clocks/vector_clock.h"
#include "util/bytes.h"
#include "util/pure.h"

bool
vector_read(Vector *rest, VectorEntry *entry)
{
	if (rest->size == 0)
		return false;
	entry->node_size = rest->bytes[0];
	if (rest->size < vector_entry_size(entry))
		return false;
	entry->node = (const char *) rest->bytes + 1;
	entry->count = (int64_t) bytes_get64(rest->bytes + 1 + entry->node_size);

	rest->bytes += vector_entry_size(entry);
	rest->size -= vector_entry_size(entry);
	return true;
}

static int
compare_nodes(const void *left, const void *right)
{
	const VectorEntry *a = left;
	const VectorEntry *b = right;
	int order = memcmp(a->node, b->node, MIN(a->node_size, b->node_size));

	return order != 0 ? order : (int) a->node_size - (int) b->node_size;
}

const VectorEntry *
vector_sort(VectorEntry *entries, int count)
{
	assert(count >= 0);
	qsort(entries, (size_t) count, sizeof(VectorEntry), compare_nodes);
	for (int i = 1; i < count; i++)
	{
		if (compare_nodes(&entries[i - 1], &entries[i]) == 0)
			return &entries[i];
	}
	return NULL;
}

size_t
vector_write(const VectorEntry *entries, int count, uint8_t *out)
{
	size_t size = 0;

	for (const VectorEntry *entry = entries; entry < entries + count; entry++)
	{
		assert(entry->node_size <= VECTOR_MAX_NODE_SIZE);
		assert(entry == entries || compare_nodes(entry - 1, entry) < 0);
		if (entry->count == 0)
			continue;
		out[size] = (uint8_t) entry->node_size;
		memcpy(out + size + 1, entry->node, entry->node_size);
		bytes_put64(out + size + 1 + entry->node_size, (uint64_t) entry->count);
		size += vector_entry_size(entry);
	}
	return size;
}

/* Takes the lowest node off both.  A side that lacks it gets a count of 0. */
static bool
read_both(Vector *a, Vector *b, VectorEntry *in_a, VectorEntry *in_b)
{
	Vector after_a = *a;
	Vector after_b = *b;
	bool has_a = vector_read(&after_a, in_a);
	bool has_b = vector_read(&after_b, in_b);
	int order;

	if (!has_a && !has_b)
		return false;
	order = has_a && has_b ? compare_nodes(in_a, in_b) : has_b - has_a;

	if (order <= 0)
		*a = after_a;
	else
		*in_a = (VectorEntry){in_b->node, in_b->node_size, 0};
	if (order >= 0)
		*b = after_b;
	else
		*in_b = (VectorEntry){in_a->node, in_a->node_size, 0};
	return true;
}

size_t
vector_merge(Vector a, Vector b, uint8_t *out, int *entry_count)
{
	VectorEntry in_a;
	VectorEntry in_b;
	size_t size = 0;

	for (*entry_count = 0; read_both(&a, &b, &in_a, &in_b); ++*entry_count)
		size += vector_write(in_a.count > in_b.count ? &in_a : &in_b, 1,
							 out + size);
	return size;
}

int64_t
vector_count_of(Vector vector, const char *node, size_t node_size)
{
	const VectorEntry wanted = {node, node_size, 0};
	VectorEntry entry;

	while (vector_read(&vector, &entry))
	{
		if (compare_nodes(&entry, &wanted) == 0)
			return entry.count;
	}
	return 0;
}

Causality
vector_compare(Vector a, Vector b)
{
	Causality result = CAUSALITY_EQUAL;
	VectorEntry in_a;
	VectorEntry in_b;

	while (result != CAUSALITY_CONCURRENT && read_both(&a, &b, &in_a, &in_b))
	{
		if (in_a.count != in_b.count)
			result |=
				in_a.count < in_b.count ? CAUSALITY_BEFORE : CAUSALITY_AFTER;
	}
	return result;
}
