/*
 * larger_memory.c
 *	  Makes a library whose Shared struct seems EXTRA_BYTES larger.  The
 *	  linker's --wrap sends idgen's calls for shared memory through here; see
 *	  tap.mk.
 */
#include "postgres.h"

#include "snowflake/shared.h"

#ifndef EXTRA_BYTES
#define EXTRA_BYTES 0
#endif

extern void *__real_ShmemInitStruct(const char *name, Size size, bool *found);
extern void *__wrap_ShmemInitStruct(const char *name, Size size, bool *found);
extern void __real_RequestAddinShmemSpace(Size size);
extern void __wrap_RequestAddinShmemSpace(Size size);

/* idgen's other structs keep their sizes. */
static Size
enlarged(Size size)
{
	return size == sizeof(Shared) ? size + EXTRA_BYTES : size;
}

void *
__wrap_ShmemInitStruct(const char *name, Size size, bool *found)
{
	return __real_ShmemInitStruct(name, enlarged(size), found);
}

void
__wrap_RequestAddinShmemSpace(Size size)
{
	__real_RequestAddinShmemSpace(enlarged(size));
}
