/*
 * holder.h
 *	  A holder is the identity of one server or application.  It is made of
 *	  hashes, because everyone may read idgen_leases, and paths are not for
 *	  everyone.
 *
 * Pure C.
 */
#ifndef IDGEN_SNOWFLAKE_HOLDER_H
#define IDGEN_SNOWFLAKE_HOLDER_H

#include <stdbool.h>
#include <stdint.h>

#define HOLDER_TEXT_SIZE 51

/* All zero for nobody. */
typedef struct Holder
{
	uint64_t server;	/* changes when any fact does */
	uint64_t directory; /* survives a move, and a new container around it */
	uint64_t host_path; /* survives a new data directory at that path */
} Holder;

typedef struct HolderFacts
{
	uint64_t system_identifier;
	uint32_t timeline;
	const char *host;
	const char *path;
	uint64_t inode;
	uint64_t created_ns;	   /* of the directory, or 0 if unknown */
	uint64_t hardware_address; /* of a network interface, or 0 if none */
} HolderFacts;

/* What another holder is to this one, from the closest to the furthest. */
typedef enum HolderMatch
{
	HOLDER_SELF,

	/*
	 * It had the same data directory, or the same host name and path.  So it is
	 * taken to be an earlier life of this server, which has stopped.
	 */
	HOLDER_PREDECESSOR,
	HOLDER_OTHER
} HolderMatch;

static inline bool
holder_equal(const Holder *a, const Holder *b)
{
	return a->server == b->server;
}

static inline bool
holder_is_nobody(const Holder *holder)
{
	return holder->server == 0;
}

/*
 * The same facts give the same holder, in every release and on every platform.
 */
extern Holder holder_from_facts(const HolderFacts *facts);

/*
 * Names a data directory for as long as its kernel runs, and is never 0.  A
 * copy of the disk gets another name, so it does not use the original's lease.
 * Only a copy of the memory has the same.
 */
extern uint64_t holder_boot(const Holder *holder, const char *boot_id,
							uint64_t device);

extern HolderMatch holder_match(const Holder *a, const Holder *b);

/*
 * A digest names a holder where there is room for only 32 bits.  It cannot tell
 * a server from its predecessors, and takes one other holder in 32,768 for one
 * of them.  The last of these gives a stand-in, which has the digest and
 * matches no real holder.
 */
extern uint32_t holder_digest(const Holder *holder);
extern bool holder_digest_is_other(const Holder *self, uint32_t digest);
extern Holder holder_from_digest(uint32_t digest);

extern void holder_format(const Holder *holder, char text[HOLDER_TEXT_SIZE]);

/*
 * Reads what holder_format() wrote.  Any other text, such as an application's
 * name, is hashed into a holder of its own.
 */
extern Holder holder_from_text(const char *text);

#endif
