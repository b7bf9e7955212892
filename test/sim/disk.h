/*
 * disk.h
 *	  The state file, on a disk that fails and forgets what was not flushed.
 */
#ifndef IDGEN_SIM_DISK_H
#define IDGEN_SIM_DISK_H

#include "world.h"

/* Gives a blank for a file that is missing or damaged, and false if damaged. */
extern bool disk_read(const File *stored, const Layout *layout,
					  StateFile *file);

extern void disk_begin_write(Disk *disk, const StateFile *file,
							 const FileHistory *history);

/* Returns whether the write is known to have been flushed. */
extern bool disk_finish_write(Disk *disk);

static inline bool
disk_is_writing(const Disk *disk)
{
	return disk->in_flight.bytes != NULL;
}

extern void disk_lose_power(Disk *disk);
extern void disk_damage_file(Disk *disk);
extern void disk_remove_file(Disk *disk);
extern Disk disk_copy(const Disk *disk);

#endif
