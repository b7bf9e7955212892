/*
 * disk.c
 *	  A write goes to a temporary file, is renamed, and is then flushed.  It
 *	  can fail or be cut off between any two of those.
 */
#include "disk.h"

#define WRITE_FAILS_ONE_IN 30

bool
disk_read(const File *stored, const Layout *layout, StateFile *file)
{
	*file = state_file_blank(layout);
	if (stored->bytes != NULL)
	{
		DecodeResult result =
			state_file_decode(stored->bytes, stored->size, file, test_allocate);

		if (result != (stored->is_torn ? DECODE_DAMAGED : DECODE_OK))
			fail(NULL, "a state file is not taken for what it is");
	}
	return !stored->is_torn;
}

void
disk_begin_write(Disk *disk, const StateFile *file, const FileHistory *history)
{
	uint8_t *bytes = test_allocate(state_file_size(file));

	state_file_encode(file, bytes);
	disk->in_flight = (File){bytes, state_file_size(file), *history};
}

bool
disk_finish_write(Disk *disk)
{
	bool flushed =
		world.faults_are_over || !dice_one_in(&world.dice, WRITE_FAILS_ONE_IN);

	if (flushed || dice_one_in(&world.dice, 2))
		disk->visible = disk->in_flight;
	if (flushed)
	{
		disk->flushed = disk->in_flight;
		disk->tampered = false;
	}
	disk->in_flight.bytes = NULL;
	return flushed;
}

/* Cut short, zeroed from some point on, or with one bit flipped. */
static File
torn(File file)
{
	uint8_t *bytes = test_copy(file.bytes, file.size);
	size_t at = (size_t) dice_below(&world.dice, (int) file.size);
	int kind = dice_below(&world.dice, 3);

	if (kind == 0)
		file.size = at;
	else if (kind == 1)
		memset(bytes + at, 0, file.size - at);
	else
		bytes[at] ^= 1 << dice_below(&world.dice, 8);
	if (kind == 1 && memcmp(bytes, file.bytes, file.size) == 0)
		return file;
	return (File){.bytes = bytes, .size = file.size, .is_torn = true};
}

void
disk_lose_power(Disk *disk)
{
	int luck = dice_below(&world.dice, 8);

	/* A sound file system never tears a renamed file, but not all are sound. */
	if (disk_is_writing(disk) && luck < 3)
		disk->flushed = luck == 0 ? torn(disk->in_flight) : disk->in_flight;
	else if (luck < 5)
		disk->flushed = disk->visible;
	disk->visible = disk->flushed;
	disk->in_flight.bytes = NULL;
}

void
disk_damage_file(Disk *disk)
{
	if (disk->visible.size == 0 || disk->visible.is_torn)
		return;
	disk->flushed = disk->visible = torn(disk->visible);
	disk->tampered = true;
}

void
disk_remove_file(Disk *disk)
{
	disk->flushed = disk->visible = (File){0};
	disk->tampered = true;
}

Disk
disk_copy(const Disk *disk)
{
	return (Disk){.visible = disk->visible, .flushed = disk->visible};
}
