/*
 * fake_network.c
 *	  Preloaded into a server, shows it the network interfaces of a test.
 *
 * The file that FAKE_NETWORK_FILE names has a line for each interface: its
 * index, its name, its address in hexadecimal, and 1 if it has a device or else
 * 0.  Without that file, getifaddrs() fails.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

#define MAX_INTERFACES 16
#define SYSFS_FOLDER   "/sys/class/net/"

typedef struct Interface
{
	struct ifaddrs entry;
	struct sockaddr_ll link;
	char name[IF_NAMESIZE];
	bool has_device;
} Interface;

static Interface interfaces[MAX_INTERFACES];
static int interface_count;

/* As in the real list, a tunnel has no address at all.  Its line has a dash. */
static bool
read_interface(FILE *file, Interface *interface)
{
	struct sockaddr_ll *link = &interface->link;
	char index[16];
	char hex[2 * sizeof(link->sll_addr) + 1];
	char has_device;

	memset(interface, 0, sizeof(Interface));
	if (fscanf(file, "%15s %15s %16s %c", index, interface->name, hex,
			   &has_device) != 4)
		return false;

	link->sll_family = AF_PACKET;
	link->sll_ifindex = (int) strtol(index, NULL, 10);
	link->sll_halen = strlen(hex) / 2;
	link->sll_hatype = link->sll_halen == 6 ? ARPHRD_ETHER : ARPHRD_VOID;
	for (size_t i = 0; i < link->sll_halen; i++)
		link->sll_addr[i] =
			strtol((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);

	interface->has_device = has_device == '1';
	interface->entry.ifa_name = interface->name;
	if (link->sll_halen > 0)
		interface->entry.ifa_addr = (struct sockaddr *) link;
	return true;
}

int
getifaddrs(struct ifaddrs **list)
{
	const char *path = getenv("FAKE_NETWORK_FILE");
	FILE *file = path != NULL ? fopen(path, "r") : NULL;

	if (file == NULL)
		return -1;
	interface_count = 0;
	while (interface_count < MAX_INTERFACES &&
		   read_interface(file, &interfaces[interface_count]))
	{
		*list = &interfaces[interface_count++].entry;
		list = &(*list)->ifa_next;
	}
	*list = NULL;
	(void) fclose(file);
	return 0;
}

void
freeifaddrs(struct ifaddrs *list)
{
}

/* Answers for the interfaces that getifaddrs() last gave. */
int
access(const char *path, int mode)
{
	if (strncmp(path, SYSFS_FOLDER, strlen(SYSFS_FOLDER)) != 0)
		return REAL(access)(path, mode);

	for (int i = 0; i < interface_count; i++)
	{
		char device[64];

		(void) snprintf(device, sizeof(device), SYSFS_FOLDER "%.15s/device",
						interfaces[i].name);
		if (interfaces[i].has_device && strcmp(path, device) == 0)
			return 0;
	}
	errno = ENOENT;
	return -1;
}
