/*
 * index_names.h
 *	  Gives the indexes of partitions their names back after ALTER TABLE.
 */
#ifndef IDGEN_ADOPT_INDEX_NAMES_H
#define IDGEN_ADOPT_INDEX_NAMES_H

#include "nodes/pg_list.h"

typedef struct PartitionIndex
{
	const char *root; /* the topmost index, qualified and quoted */
	Oid partition;
	const char *name;
} PartitionIndex;

/* Returns the statements that it ran. */
extern List *index_names_restore(const List *indexes);

#endif
