/*
 * named_memory.c
 *	  Keeps a named struct in the server's main shared memory, or in a dynamic
 *	  segment if there is no room.
 *
 * A library that is not preloaded gets only the main memory that is spare.
 * Before PostgreSQL 19, any user can take all of that until the next restart,
 * by overflowing the lock table.  Not even a segment's handle fits then, so the
 * handle is kept in a file.  The file is in pg_dynshmem, which base backups
 * leave out.  It needs no flush, as the segment does not outlive the server.
 *
 * There must never be two structs of one name, since two generators would
 * repeat IDs.  So a struct is created only when it is certain that there is
 * none, and any doubt is an error.  AddinShmemInitLock protects the files.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/dsm.h"
#include "storage/fd.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "util/errors.h"
#include "util/named_memory.h"

/*
 * Libraries of other releases must recognize a segment, so never change this
 * struct, or the name and contents of the file.
 */
typedef struct SegmentHeader
{
	char name[48]; /* empty until the struct is ready for use */
	uint64 size;
} SegmentHeader;

/* The struct starts on a cache line, as it does in main memory. */
#define STRUCT_OFFSET 128

static void
format_handle_path(const char *name, char path[MAXPGPATH])
{
	snprintf(path, MAXPGPATH, "%s/%s", PG_DYNSHMEM_DIR, name);
}

/* Returns false if there is no file, or if its writer did not finish. */
static bool
read_handle(const char *name, dsm_handle *handle)
{
	char path[MAXPGPATH];
	ssize_t length;
	int fd;

	format_handle_path(name, path);
	fd = OpenTransientFile(path, O_RDONLY | PG_BINARY);
	if (fd < 0 && errno == ENOENT)
		return false;
	length = fd < 0 ? -1 : read(fd, handle, sizeof(dsm_handle));
	if (length < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", path),
				errhint("Make the file readable. Do not remove it while the "
						"server is running."));
	CloseTransientFile(fd);
	return length == sizeof(dsm_handle);
}

static void
write_handle(const char *name, dsm_handle handle)
{
	char path[MAXPGPATH];
	int fd;

	format_handle_path(name, path);
	fd = OpenTransientFile(path, O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);

	/* A short write sets no errno, and means that the disk is full. */
	if (fd >= 0)
		errno = ENOSPC;
	if (fd < 0 || write(fd, &handle, sizeof(handle)) != sizeof(handle) ||
		CloseTransientFile(fd) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write file \"%s\": %m", path),
				errhint("Check the disk's free space and the folder's "
						"permissions. The next call tries again."));
}

static bool
segment_has_name(dsm_segment *segment, const char *name)
{
	const SegmentHeader *header = dsm_segment_address(segment);

	return dsm_segment_map_length(segment) >= STRUCT_OFFSET &&
		   strncmp(header->name, name, sizeof(header->name)) == 0;
}

/*
 * Returns NULL if the name has no segment.  The file may be from before a
 * restart, or from another server.  Its handle then leads nowhere, or by chance
 * to an unrelated segment, which this process may even be using.  If a segment
 * exists but cannot be mapped, dsm_attach() raises an error.
 */
static dsm_segment *
attach_segment(const char *name)
{
	dsm_handle handle;
	dsm_segment *segment;

	if (!read_handle(name, &handle))
		return NULL;

	segment = dsm_find_mapping(handle);
	if (segment != NULL)
		return segment_has_name(segment, name) ? segment : NULL;

	segment = dsm_attach(handle);
	if (segment == NULL || segment_has_name(segment, name))
		return segment;
	dsm_detach(segment);
	return NULL;
}

static void *
use_segment(dsm_segment *segment, Size size)
{
	SegmentHeader *header = dsm_segment_address(segment);

	if (header->size != size)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("shared memory struct \"%s\" was created with different "
					   "size: existing %zu, requested %zu",
					   header->name, (Size) header->size, size),
				errhint(HINT_RESTART));
	dsm_pin_mapping(segment);
	return (char *) header + STRUCT_OFFSET;
}

/* Only a child of the postmaster can find an existing segment. */
static void *
find_in_segment(const char *name, Size size)
{
	dsm_segment *segment = IsUnderPostmaster ? attach_segment(name) : NULL;

	return segment != NULL ? use_segment(segment, size) : NULL;
}

/*
 * The name is set last.  After an error, the file can thus lead only to a
 * segment that nobody will use, and that goes away with our transaction.
 */
static void *
create_in_segment(const char *name, Size size, MemoryInitializer initialize)
{
	dsm_segment *segment = dsm_create(STRUCT_OFFSET + size, 0);
	SegmentHeader *header = dsm_segment_address(segment);

	Assert(strlen(name) < sizeof(header->name));

	memset(header, 0, STRUCT_OFFSET + size);
	header->size = size;
	write_handle(name, dsm_segment_handle(segment));
	if (initialize != NULL)
		initialize((char *) header + STRUCT_OFFSET);
	dsm_pin_segment(segment);
	strlcpy(header->name, name, sizeof(header->name));
	return use_segment(segment, size);
}

/* Besides lack of room, ShmemInitStruct() fails only on another size. */
static void
add_restart_hint(void *arg)
{
	if (geterrcode() != ERRCODE_OUT_OF_MEMORY)
	{
		errcode(ERRCODE_IDGEN_OPERATOR);
		errhint(HINT_RESTART);
	}
}

/*
 * ShmemInitStruct(), but if there is no room it returns NULL, having released
 * all LWLocks.  They are all that the failed call leaves behind, so we need no
 * subtransaction, which the keeper and parallel workers could not start.
 */
static void *
try_main_memory(const char *name, Size size, bool *found)
{
	ErrorContextCallback hint = {error_context_stack, add_restart_hint, NULL};
	MemoryContext context = CurrentMemoryContext;
	void *volatile memory = NULL;

	PG_TRY();
	{
		error_context_stack = &hint;
		memory = ShmemInitStruct(name, size, found);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		if (geterrcode() != ERRCODE_OUT_OF_MEMORY || !IsUnderPostmaster)
			PG_RE_THROW();
		FlushErrorState();
		LWLockReleaseAll();
	}
	PG_END_TRY();
	return memory;
}

/* Returns NULL, having released all LWLocks, if there is no room. */
static void *
find_in_main_memory(const char *name, Size size, MemoryInitializer initialize)
{
	bool found;
	void *memory = try_main_memory(name, size, &found);

	if (memory != NULL && !found)
	{
		memset(memory, 0, size);
		if (initialize != NULL)
			initialize(memory);
	}
	return memory;
}

void *
named_memory_find_large(const char *name, Size size,
						MemoryInitializer initialize_or_null)
{
	void *memory;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	memory = find_in_segment(name, size);
	if (memory == NULL)
		memory = create_in_segment(name, size, initialize_or_null);
	LWLockRelease(AddinShmemInitLock);
	return memory;
}

void *
named_memory_find(const char *name, Size size,
				  MemoryInitializer initialize_or_null)
{
	void *memory;

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);

	/*
	 * Look for a segment first: it may be that of another release, whose struct
	 * did not fit into main memory although ours would.
	 */
	memory = find_in_segment(name, size);
	if (memory == NULL)
		memory = find_in_main_memory(name, size, initialize_or_null);

	/*
	 * Main memory is never freed, so other processes will find no room either.
	 * One may have made the segment while we were without the lock.
	 */
	if (memory == NULL)
		return named_memory_find_large(name, size, initialize_or_null);

	LWLockRelease(AddinShmemInitLock);
	return memory;
}
