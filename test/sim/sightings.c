/*
 * sightings.c
 *	  Keeps what a server was shown apart from what the pure rules made of it.
 */
#include "sightings.h"

#include "server.h"

static const Sighting *
with(const Sighting *list, int32_t machine_id, const Holder *holder)
{
	for (const Sighting *seen = list; seen != NULL; seen = seen->earlier)
	{
		if (seen->machine_id == machine_id &&
			holder_equal(&seen->holder, holder))
			return list;
	}
	return test_copy(&(Sighting){list, machine_id, *holder}, sizeof(Sighting));
}

const Sighting *
sightings_of(Server *server, const Session *session)
{
	const Database *database = database_of(server, session);
	const Record *record = &database->record;
	ClaimRows rows = rows_joined(database->rows, session->uncommitted_rows);
	const Sighting *list = server->disk.visible.history.sightings;

	for (int i = 0; i < rows.count; i++)
		list = with(list, rows.items[i].claim.machine_id,
					&rows.items[i].claim.holder);
	if (!holder_is_nobody(&record->holder))
		list = with(list, record->machine_id, &record->holder);
	return list;
}

const Sighting *
sightings_after(Server *server, const Session *session, const FirstCall *call)
{
	const Choice *choice = &call->choice;
	Sighting own = {sightings_of(server, session), choice->machine_id,
					server->holder, true};

	/* A dump with our pin must not stop the other databases. */
	if (choice->result == CHOICE_HELD_BY_OTHER &&
		!call->record.is_from_earlier_timeline)
		return server->disk.visible.history.sightings;
	return choice_succeeded(choice) ? test_copy(&own, sizeof(own))
									: own.earlier;
}

bool
is_sighted(const Sighting *list, const Server *server, int32_t machine_id,
		   HolderMatch match)
{
	for (; list != NULL; list = list->earlier)
	{
		if (list->machine_id == machine_id &&
			holder_match(&server->holder, &list->holder) == match)
			return true;
	}
	return false;
}

const Sighting *
last_choice(const Sighting *list, int32_t machine_id)
{
	for (; list != NULL; list = list->earlier)
	{
		if (list->is_choice &&
			(machine_id == NO_MACHINE_ID || list->machine_id == machine_id))
			break;
	}
	return list;
}

bool
has_unclaimed_id(const Sighting *list, const Server *server)
{
	MachineRange range = allowed_range(server);
	uint32_t claimed = 0;

	for (; list != NULL; list = list->earlier)
		claimed |=
			list->machine_id < MACHINE_ID_COUNT ? 1U << list->machine_id : 0;
	for (int32_t machine_id = range.first; machine_id <= range.last;
		 machine_id++)
	{
		if (!(claimed & 1U << machine_id))
			return true;
	}
	return false;
}

bool
was_last_in_use(Server *server, const Session *session, int32_t machine_id)
{
	const Record *record = &database_of(server, session)->record;
	const Sighting *current =
		last_choice(server->disk.visible.history.sightings, NO_MACHINE_ID);

	return (current != NULL && current->machine_id == machine_id) ||
		   (!holder_is_nobody(&record->holder) &&
			record->machine_id == machine_id);
}
