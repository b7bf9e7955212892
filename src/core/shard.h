/*
 * shard.h
 *	  Maps IDs to shards.  Users store and compute these results elsewhere, so
 *	  they must never change; docs/queries.md has the algorithm.
 */
#ifndef IDGEN_CORE_SHARD_H
#define IDGEN_CORE_SHARD_H

#include <stdint.h>

/* "shards" is at least 1. */
extern int32_t shard_of(int64_t id, int32_t shards);

#endif
