/*
 * holder.h
 *	  The name of a server that holds a machine ID.  It is made of hashes,
 *	  because everyone may read it and paths are not for everyone.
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
	uint64_t host_path; /* host and path: survives new contents */
} Holder;

typedef struct HolderFacts
{
	uint64_t system_identifier;
	uint32_t timeline;
	const char *host;
	const char *path;
	uint64_t inode;
	uint64_t created_ns; /* of the directory, or 0 if unknown */
} HolderFacts;

typedef enum HolderMatch
{
	HOLDER_SELF,
	HOLDER_PREDECESSOR, /* the same directory, or the same host and path */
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

extern Holder holder_from_facts(const HolderFacts *facts);

/*
 * Names a directory for as long as its kernel runs.  No copy of the disk has
 * the same name; only a copy of the memory does.  Never 0.
 */
extern uint64_t holder_boot(const Holder *holder, const char *boot_id,
							uint64_t device);

extern HolderMatch holder_match(const Holder *a, const Holder *b);
extern void holder_format(const Holder *holder, char text[HOLDER_TEXT_SIZE]);

/* Any text names a holder: what holder_format() did not write, a stranger. */
extern Holder holder_from_text(const char *text);

#endif
