/*
 * named_memory.h
 *	  Shared memory that is found by its name, with or without preloading.
 */
#ifndef IDGEN_UTIL_NAMED_MEMORY_H
#define IDGEN_UTIL_NAMED_MEMORY_H

/* For shared memory that this library cannot read. */
#define HINT_RESTART                                                           \
	"Restart the server: another version of the idgen library has run since "  \
	"it started."

typedef void (*MemoryInitializer)(void *memory);

/*
 * Returns the server's one struct of this name, and creates it if need be.  A
 * new one is zeroed and then given to the initializer, if any, before another
 * process can see it.  It lasts until the server stops or crashes.  Its address
 * may differ between processes, so it must hold no pointer into itself.
 *
 * Raises an error if the struct exists with another size.  Hold no LWLock.
 */
extern void *named_memory_find(const char *name, Size size,
							   MemoryInitializer initialize_or_null);

/*
 * The same for a struct that would take too much of the main memory's spare
 * room, which the lock table needs.  The postmaster cannot call it.
 */
extern void *named_memory_find_large(const char *name, Size size,
									 MemoryInitializer initialize_or_null);

#endif
