/*
 * identity.c
 *	  Gathers the facts that tell this server from its copies.  A running
 *	  machine can be cloned and renamed, so all but the hardware address are
 *	  read anew each time.
 *
 * A new fact may go only into the holder's "server" hash.  Each server is then
 * its own predecessor once, and an automatic one takes another machine ID.  The
 * other two hashes must stay as they are on every platform, or a server would
 * not know its own claims.
 */
#include "postgres.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#if defined(__linux__)
#include <net/if_arp.h>
#include <netpacket/packet.h>
#elif defined(AF_LINK)
#include <net/if_dl.h>
#include <net/if_types.h>
#endif

#include "access/xlog.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "snowflake/shared.h"
#include "snowflake/snowflake.h"

#define HOST_NAME_SIZE 256

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

#define ETHERNET_ADDRESS_SIZE 6

/* Set in Shared.hardware_address, where even "none" must differ from 0. */
#define ADDRESS_IS_KNOWN (UINT64CONST(1) << 63)

typedef struct Interface
{
	uint64 address; /* 0 unless it has an Ethernet address */
	int index;
	bool has_device; /* a card, real or emulated; false where we cannot tell */
} Interface;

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

static Interface
describe_interface(const struct ifaddrs *entry)
{
	Interface interface = {0};
	const uint8 *bytes = NULL;

#if defined(__linux__)
	const struct sockaddr_ll *link = (const void *) entry->ifa_addr;

	if (link != NULL && link->sll_family == AF_PACKET &&
		link->sll_hatype == ARPHRD_ETHER &&
		link->sll_halen == ETHERNET_ADDRESS_SIZE)
	{
		char path[MAXPGPATH];

		snprintf(path, sizeof(path), "/sys/class/net/%s/device",
				 entry->ifa_name);
		interface.has_device = access(path, F_OK) == 0;
		interface.index = link->sll_ifindex;
		bytes = link->sll_addr;
	}
#elif defined(AF_LINK)
	const struct sockaddr_dl *link = (const void *) entry->ifa_addr;

	if (link != NULL && link->sdl_family == AF_LINK &&
		link->sdl_type == IFT_ETHER && link->sdl_alen == ETHERNET_ADDRESS_SIZE)
	{
		interface.index = link->sdl_index;
		bytes = (const uint8 *) link->sdl_data + link->sdl_nlen;
	}
#endif

	for (int i = 0; bytes != NULL && i < ETHERNET_ADDRESS_SIZE; i++)
		interface.address = interface.address << 8 | bytes[i];
	return interface;
}

/*
 * The choice must come out the same at each start.  Bridges and the ends of
 * containers' links come and go, with random addresses, so they count only
 * where there is no card, as inside a container.  An interface that is added
 * later gets a higher index.  Whether one is up does not matter, since the
 * server may start before the network.
 */
static bool
is_steadier(const Interface *a, const Interface *b)
{
	if (a->has_device != b->has_device)
		return a->has_device;
	return a->index < b->index;
}

/* Returns 0 if there is none, or if the server may not list the interfaces. */
static uint64
look_up_hardware_address(void)
{
	Interface best = {0};
	struct ifaddrs *list;

	if (getifaddrs(&list) != 0)
		return 0;
	for (struct ifaddrs *entry = list; entry != NULL; entry = entry->ifa_next)
	{
		Interface interface = describe_interface(entry);

		if (interface.address != 0 &&
			(best.address == 0 || is_steadier(&interface, &best)))
			best = interface;
	}
	freeifaddrs(list);
	return best.address;
}

/*
 * The first answer holds until the server stops.  Listing the interfaces is too
 * slow for each session, and all sessions must agree on the holder.
 */
static uint64
hardware_address(void)
{
	pg_atomic_uint64 *known;
	uint64 unknown = 0;

	shared_attach();
	known = &idgen_shared->hardware_address;
	if (pg_atomic_read_u64(known) == 0)
		(void) pg_atomic_compare_exchange_u64(
			known, &unknown, look_up_hardware_address() | ADDRESS_IS_KNOWN);
	return pg_atomic_read_u64(known) & ~ADDRESS_IS_KNOWN;
}

static Holder
identify(uint64 address)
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
		.created_ns = creation_time_ns(&status),
		.hardware_address = address});
}

Holder
identity_of_server(void)
{
	return identify(hardware_address());
}

Holder
identity_without_hardware(void)
{
	return identify(0);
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
