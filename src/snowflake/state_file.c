/*
 * state_file.c
 *	  The only code that touches the state file.
 *
 * Each write replaces the file by a rename, so a reader, a base backup or a
 * crash sees a whole file.  A bad checksum therefore means damage.  We keep no
 * older copy to fall back on, since its horizon would lie below IDs that have
 * been issued.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "snowflake/snowflake.h"
#include "snowflake/state_file.h"
#include "util/clock.h"
#include "util/errors.h"

#define STATE_DIRECTORY	   "idgen"
#define STATE_FILE		   STATE_DIRECTORY "/state"
#define STATE_TEMP_FILE	   STATE_FILE ".tmp"
#define STATE_DAMAGED_FILE STATE_FILE ".damaged"

/*
 * idgen_status reports a failed write for this long.  Only a write can clear
 * the failure, and a load balancer that sees it sends no more calls.
 */
#define FAILURE_MEMORY_US (5 * USECS_PER_SEC)

#define HINT_STORAGE                                                           \
	"Check the free space, permissions and health of the folder \"idgen\" in " \
	"the data directory. IDs flow again as soon as it works."

#define HINT_AFTER_REMOVAL                                                     \
	"An automatic server then takes a new machine ID, and a pinned one needs " \
	"a new pin or idgen_take_over(). Do not put back an older copy."

/*
 * Returns an errno, or else 0 and the result of decoding.  "file" is filled
 * only if that is DECODE_OK.  A file too large to be ours reads as empty, and
 * so as damaged.
 */
static int
load(StateFile *file, DecodeResult *status)
{
	int fd = OpenTransientFile(STATE_FILE, O_RDONLY | PG_BINARY);
	struct stat info;
	uint8 *bytes = NULL;
	ssize_t got = -1;
	int failure;

	if (fd < 0)
		return errno;
	if (fstat(fd, &info) == 0)
	{
		size_t length =
			AllocSizeIsValid(info.st_size) ? (size_t) info.st_size : 0;

		bytes = palloc(length);
		got = read(fd, bytes, length);
	}
	failure = got < 0 ? errno : 0;
	CloseTransientFile(fd);

	if (got >= 0)
		*status = state_file_decode(bytes, (size_t) got, file, palloc0);
	return failure;
}

/*
 * In format 1, holders lack the hardware address, so this server finds itself a
 * predecessor there.  That is harmless unless it has left a fleet, whose
 * coordinator keeps only this one machine ID for it.  So it takes that over.
 */
static void
migrate_endless_lease(StateFile *file)
{
	Lease *lease = &file->lease;
	Claims known = claims_on(file->claims, lease->machine_id);
	Claim claim = {.machine_id = lease->machine_id,
				   .term = term_after(claims_highest_term(known, NULL)),
				   .holder = identity_of_server(),
				   .displaces = identity_without_hardware(),
				   .until_ms = FOREVER_MS};

	if (!holder_equal(&lease->holder, &claim.displaces) ||
		holder_equal(&lease->holder, &claim.holder))
		return;
	lease->holder = claim.holder;
	(void) claims_merge(&file->claims, (Claims){&claim, 1}, palloc0);
}

static bool
is_pinned(void)
{
	SharedState state;

	(void) shared_copy(&state);
	return state.settings.machine_id != NO_MACHINE_ID;
}

StateFile
state_file_read(const Layout *layout)
{
	StateFile file = state_file_blank(layout);
	DecodeResult status = DECODE_DAMAGED;
	int failure = load(&file, &status);

	if (failure == ENOENT)
		return file;
	errno = failure;
	if (failure != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", STATE_FILE),
				errhint(HINT_STORAGE));

	if (file.format == 1 && file.lease.until_ms == FOREVER_MS)
		migrate_endless_lease(&file);
	if (status == DECODE_TOO_NEW)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("state file \"%s\" has a newer format", STATE_FILE),
				errdetail("This version of idgen reads format %d.",
						  STATE_FILE_FORMAT),
				errhint("Install the version of idgen that wrote it. Failing "
						"that, remove the file from the data "
						"directory. " HINT_AFTER_REMOVAL));

	file.replaces_damaged = status == DECODE_DAMAGED;
	if (file.replaces_damaged && is_pinned())
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("state file \"%s\" is damaged", STATE_FILE),
				errdetail("Without it, idgen cannot tell which IDs have been "
						  "issued."),
				errhint("Remove the file from the data "
						"directory. " HINT_AFTER_REMOVAL));
	return file;
}

StateFile
state_file_peek(const Layout *layout)
{
	StateFile file = state_file_blank(layout);
	DecodeResult ignored;

	(void) load(&file, &ignored);
	return file;
}

static void
raise_write_error(const char *path)
{
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not write \"%s\": %m", path), errhint(HINT_STORAGE));
}

/*
 * Before the first file is written, the folder's own entry must be on disk.
 * fsync_fname() would panic on failure, and this needs no crash recovery.
 */
static void
prepare_directory(void)
{
	if (access(STATE_FILE, F_OK) == 0)
		return;
	if (MakePGDirectory(STATE_DIRECTORY) != 0 && errno != EEXIST)
		raise_write_error(STATE_DIRECTORY);
	fsync_fname_ext(".", true, false, ERROR);
}

static void
set_damaged_file_aside(void)
{
	durable_rename(STATE_FILE, STATE_DAMAGED_FILE, ERROR);
	ereport(LOG,
			errmsg("idgen has set its damaged state file aside as \"%s\"",
				   STATE_DAMAGED_FILE),
			errdetail("The server takes a new machine ID."), errhidestmt(true));
}

static void
write_temp_file(const StateFile *file)
{
	size_t size = state_file_size(file);
	uint8 *bytes = palloc(size);
	int fd = OpenTransientFile(STATE_TEMP_FILE,
							   O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);

	if (fd < 0)
		raise_write_error(STATE_TEMP_FILE);

	/* A short write that sets no errno means a full disk. */
	state_file_encode(file, bytes);
	errno = ENOSPC;
	if (write(fd, bytes, size) != (ssize_t) size || CloseTransientFile(fd) != 0)
		raise_write_error(STATE_TEMP_FILE);
}

static void
note_write_result(int sqlstate)
{
	LWLockAcquire(&idgen_shared->lock, LW_EXCLUSIVE);
	idgen_shared->state.write_sqlstate = sqlstate;
	idgen_shared->state.write_failed_us = clock_monotonic_us();
	LWLockRelease(&idgen_shared->lock);
}

/* The server's file routines raise errors of their own, with no hint. */
static void
on_write_error(void *arg)
{
	errhint(HINT_STORAGE);
	note_write_result(geterrcode());
}

/*
 * If the file was removed from a running server, we are writing a blank one.
 * The logical clocks go on from memory, so put their horizons back.
 */
static StateFile
with_clock_horizons(StateFile file)
{
	for (int i = 0; i < LOGICAL_CLOCK_COUNT; i++)
	{
		uint64 in_use = pg_atomic_read_u64(&idgen_shared->clocks[i].horizon);

		file.clock_horizons[i] = Max(file.clock_horizons[i], in_use);
	}
	return file;
}

void
state_file_write(const StateFile *file)
{
	ErrorContextCallback on_error = {error_context_stack, on_write_error, NULL};
	StateFile whole = with_clock_horizons(*file);

	Assert(LWLockHeldByMe(&idgen_shared->file_lock));

	if (file->replaces_damaged)
		set_damaged_file_aside();

	error_context_stack = &on_error;
	pgstat_report_wait_start(PG_WAIT_EXTENSION);
	prepare_directory();
	write_temp_file(&whole);
	durable_rename(STATE_TEMP_FILE, STATE_FILE, ERROR);
	pgstat_report_wait_end();
	error_context_stack = on_error.previous;

	note_write_result(0);
}

void
state_file_check_writable(const SharedState *state)
{
	const char *const paths[] = {STATE_DIRECTORY, STATE_FILE, STATE_TEMP_FILE};

	for (size_t i = 0; i < lengthof(paths); i++)
	{
		if (access(paths[i], W_OK) != 0 && errno != ENOENT)
			raise_write_error(paths[i]);
	}

	/* Whether anything but permissions has been mended, only a write shows. */
	if (state->write_sqlstate != 0 &&
		state->write_sqlstate != ERRCODE_INSUFFICIENT_PRIVILEGE &&
		clock_monotonic_us() - state->write_failed_us < FAILURE_MEMORY_US)
		ereport(ERROR, errcode(state->write_sqlstate),
				errmsg("the last write of \"%s\" failed", STATE_FILE),
				errdetail("The server log has the cause, and the next call "
						  "tries again."),
				errhint(HINT_STORAGE));
}
