/*
 * plain_select.c
 *	  Keeps libfaketime out of select(), in which it turns faking off.
 *	  PostgreSQL 15 forks background workers from a signal handler that runs
 *	  there, and they would read the true time for life.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stddef.h>
#include <sys/select.h>

int
select(int count, fd_set *read, fd_set *write, fd_set *except,
	   struct timeval *timeout)
{
	static __typeof__(select) *real_select;

	if (real_select == NULL)
		real_select = dlsym(dlopen(LIBC_SO, RTLD_LAZY), "select");
	return real_select(count, read, write, except, timeout);
}
