/*
 * faulty_disk.c
 *	  Preloaded into a server, spoils one step of writing the state file, or
 *	  one look at a file.
 *
 * The file that FAULTY_DISK_FILE names holds a step and an errno, or 0 to stall
 * there until the file changes.  A stall is shown by creating "<file>.<step>".
 * The steps "read" and "owner" are followed by the end of a path, and "owner"
 * has a user ID for its number.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

#define NO_FAULT (-1)
#define NO_FILE	 (-1)

static bool
ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) &&
		   strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool
is_open_on(int fd, const char *path_end)
{
	char link[40];
	char path[PATH_MAX] = "";

	(void) snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 &&
		   ends_with(path, path_end);
}

static const char *
order_file(void)
{
	const char *path = getenv("FAULTY_DISK_FILE");

	return path != NULL ? path : "";
}

static int
fault_at(const char *step, int file)
{
	char order[200] = "";
	int fd = open(order_file(), O_RDONLY);
	bool applies = fd >= 0 && REAL(read)(fd, order, sizeof(order) - 1) > 0 &&
				   strncmp(order, step, strlen(step)) == 0;
	char *rest;
	int fault;

	if (fd >= 0)
		close(fd);
	if (!applies)
		return NO_FAULT;
	fault = (int) strtol(order + strlen(step), &rest, 10);
	return *rest == '\0' || is_open_on(file, rest + 1) ? fault : NO_FAULT;
}

/* Returns true, with errno set, if the step is to fail. */
static bool
goes_wrong(const char *step, int file)
{
	int errno_before = errno;
	int fault;

	while ((fault = fault_at(step, file)) == 0)
	{
		char sign[PATH_MAX];

		(void) snprintf(sign, sizeof(sign), "%s.%s", order_file(), step);
		close(creat(sign, 0600));
		usleep(5000);
	}
	errno = fault > 0 ? fault : errno_before;
	return fault > 0;
}

/* The fault comes halfway, and so leaves a torn file. */
ssize_t
write(int fd, const void *bytes, size_t size)
{
	int errno_before = errno;
	bool is_ours = is_open_on(fd, "/idgen/state.tmp");
	ssize_t half;

	errno = errno_before;
	if (!is_ours)
		return REAL(write)(fd, bytes, size);

	half = REAL(write)(fd, bytes, size / 2);
	if (half < 0 || goes_wrong("write", fd))
		return -1;
	return half + REAL(write)(fd, (const char *) bytes + half, size - half);
}

int
fsync(int fd)
{
	if ((is_open_on(fd, "/idgen/state.tmp") && goes_wrong("file_flush", fd)) ||
		(is_open_on(fd, "/idgen") && goes_wrong("folder_flush", fd)))
		return -1;
	return REAL(fsync)(fd);
}

int
rename(const char *from, const char *to)
{
	if (ends_with(to, "idgen/state") && goes_wrong("rename", NO_FILE))
		return -1;
	return REAL(rename)(from, to);
}

ssize_t
read(int fd, void *bytes, size_t size)
{
	return goes_wrong("read", fd) ? -1 : REAL(read)(fd, bytes, size);
}

ssize_t
pread(int fd, void *bytes, size_t size, off_t offset)
{
	return goes_wrong("read", fd) ? -1 : REAL(pread)(fd, bytes, size, offset);
}

char *
getcwd(char *path, size_t size)
{
	return goes_wrong("getcwd", NO_FILE) ? NULL : REAL(getcwd)(path, size);
}

/* The tests do not run as root, and so cannot give a file away. */
int
fstat(int fd, struct stat *status)
{
	int errno_before = errno;
	int owner = fault_at("owner", fd);

	errno = errno_before;
	if (fstatat(fd, "", status, AT_EMPTY_PATH) != 0)
		return -1;
	if (owner != NO_FAULT)
		status->st_uid = (uid_t) owner;
	return 0;
}

/* What fstat() is in a program that was built for glibc before 2.33. */
extern int __fxstat(int version, int fd, struct stat *status);

int
__fxstat(int version, int fd, struct stat *status)
{
	return fstat(fd, status);
}
