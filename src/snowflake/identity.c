/*
 * identity.c
 *	  Gathers the facts that tell this server from its copies.  Nothing is
 *	  cached, because a running machine can be cloned and renamed.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access/xlog.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "snowflake/snowflake.h"

#define HOST_NAME_SIZE 256

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

static uint64
to_ns(int64 seconds, int64 nanoseconds)
{
	return (uint64) seconds * 1000000000 + (uint64) nanoseconds;
}

/* Of the working directory.  Zero where the system does not keep it. */
static uint64
creation_time_ns(const struct stat *status)
{
#if defined(STATX_BTIME)
	struct statx extended;

	if (statx(AT_FDCWD, ".", 0, STATX_BTIME, &extended) == 0 &&
		(extended.stx_mask & STATX_BTIME) != 0)
		return to_ns(extended.stx_btime.tv_sec, extended.stx_btime.tv_nsec);
#elif defined(__APPLE__) || defined(__FreeBSD__)
	const struct timespec *born = &status->st_birthtimespec;

	if (born->tv_sec > 0)
		return to_ns(born->tv_sec, born->tv_nsec);
#endif
	return to_ns(0, 0);
}

Holder
identity_of_server(void)
{
	char host[HOST_NAME_SIZE] = "";
	char path[MAXPGPATH];
	struct stat status;

	/* Backends work in the data directory; this path is free of symlinks. */
	if (gethostname(host, sizeof(host) - 1) != 0 ||
		getcwd(path, sizeof(path)) == NULL || stat(".", &status) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not identify the host and data directory: %m"),
				errhint("Check that the data directory still exists, and that "
						"the server may read the folders above it."));

	return holder_from_facts(&(HolderFacts){
		.system_identifier = GetSystemIdentifier(),
		.timeline = RecoveryInProgress() ? 0 : GetWALInsertionTimeLine(),
		.host = host,
		.path = path,
		.inode = status.st_ino,
		.created_ns = creation_time_ns(&status)});
}

/*
 * Where the kernel has no boot ID, each start of the server counts as a boot.
 */
uint64
identity_of_boot(const Holder *self)
{
	char boot_id[64] = "";
	int fd = OpenTransientFile(BOOT_ID_FILE, O_RDONLY);
	struct stat status;

	if (fd < 0 || read(fd, boot_id, sizeof(boot_id) - 1) <= 0)
		snprintf(boot_id, sizeof(boot_id), "%lld", (long long) PgStartTime);
	if (fd >= 0)
		CloseTransientFile(fd);
	return holder_boot(self, boot_id,
					   stat(".", &status) == 0 ? status.st_dev : 0);
}
