/*
 * vector_clock.h
 *	  Vector clocks in their stored form, which docs/reference.md describes.
 *	  The entries are sorted and none is zero, so equal clocks have equal bytes.
 *
 * Pure C.
 */
#ifndef IDGEN_CLOCKS_VECTOR_CLOCK_H
#define IDGEN_CLOCKS_VECTOR_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VECTOR_MAX_ENTRIES	 65536
#define VECTOR_MAX_NODE_SIZE 255

/* A stored clock, or the rest of one that vector_read() is going through. */
typedef struct Vector
{
	const uint8_t *bytes;
	size_t size;
} Vector;

typedef struct VectorEntry
{
	const char *node; /* not terminated */
	size_t node_size;
	int64_t count;
} VectorEntry;

/* One bit for each side that has seen something which the other has not. */
typedef enum Causality
{
	CAUSALITY_EQUAL = 0,
	CAUSALITY_BEFORE = 1,
	CAUSALITY_AFTER = 2,
	CAUSALITY_CONCURRENT = CAUSALITY_BEFORE | CAUSALITY_AFTER
} Causality;

/* The stored size: a byte for the name's length, the name, and the count. */
static inline size_t
vector_entry_size(const VectorEntry *entry)
{
	return 1 + entry->node_size + 8;
}

/* Takes the first entry off.  False at the end, or if the rest is cut short. */
extern bool vector_read(Vector *rest, VectorEntry *entry);

/* Sorts entries by node.  Returns one whose node is named twice, or NULL. */
extern const VectorEntry *vector_sort(VectorEntry *entries, int count);

/*
 * Writes the stored form, without zero counts, and returns its size.  The
 * entries must be sorted, with no node twice.
 */
extern size_t vector_write(const VectorEntry *entries, int count, uint8_t *out);

/*
 * Writes the higher count of each node, and returns the size written.  "out"
 * needs room for a.size + b.size bytes.
 */
extern size_t vector_merge(Vector a, Vector b, uint8_t *out, int *entry_count);

/* Gives 0 for a node that has no entry. */
extern int64_t vector_count_of(Vector vector, const char *node,
							   size_t node_size);

/* CAUSALITY_BEFORE means that "a" is before "b". */
extern Causality vector_compare(Vector a, Vector b);

#endif
