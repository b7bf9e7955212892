/*
 * remote_backend.c
 *	  What a server adds to remote.h: it loads the library, waits on its latch,
 *	  and has SQLSTATEs as numbers.
 */
#include "postgres.h"

#include "compat.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "lease/lease.h"
#include "util/clock.h"
#include "util/errors.h"

const RemoteLibrary *
remote_library(void)
{
	static const RemoteLibrary *library;

	if (library == NULL)
		library = load_external_function("$libdir/idgen_libpq",
										 "idgen_remote_library", true, NULL);
	if (library->version != REMOTE_VERSION)
		ereport(ERROR, errcode(ERRCODE_IDGEN_OPERATOR),
				errmsg("library idgen_libpq has version %d, expected %d",
					   library->version, REMOTE_VERSION),
				errhint("Install both of idgen's libraries from one release, "
						"and restart the server."));
	return library;
}

WaitResult
remote_wait_on_latch(int socket, short events, int64 deadline_us,
					 bool (*should_stop)(void))
{
	int socket_events = (events & POLLIN ? WL_SOCKET_READABLE : 0) |
						(events & POLLOUT ? WL_SOCKET_WRITEABLE : 0);

	for (;;)
	{
		int64 left_ms = (deadline_us - clock_monotonic_us() + 999) / 1000;
		int happened = WaitLatchOrSocket(
			MyLatch,
			WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | socket_events,
			socket, Max(left_ms, 0), PG_WAIT_EXTENSION);

		if (happened & WL_LATCH_SET)
		{
			ResetLatch(MyLatch);
			CHECK_FOR_INTERRUPTS();
			if (should_stop())
				return WAIT_INTERRUPTED;
		}
		if (happened & socket_events)
			return WAIT_READY;
		if (left_ms <= 0)
			return WAIT_TIMED_OUT;
	}
}

int
remote_errcode(const Remote *remote)
{
	const char *code = remote->sqlstate;

	return code[0] != '\0'
			   ? MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])
			   : 0;
}
