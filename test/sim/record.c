/*
 * record.c
 *	  Stands in for src/snowflake/record.c.  Tags never collide here.
 *
 * A database's record outlasts a rollback, travels with copies and dumps, and
 * goes back to the last commit when the power fails.
 */
#include "record.h"

#define LEAD_MS (INT64_C(2) * HORIZON_DISTANCE_MS)

static void
name_holder(const Server *server, Record *record, int32_t machine_id)
{
	bool is_leased = machine_id == NO_MACHINE_ID;

	record->holder = is_leased ? (Holder){0} : server->holder;
	record->machine_id = is_leased ? 0 : machine_id;
	record->system_identifier = server->system_identifier;
	record->timeline = server->timeline;
}

Database
record_new_database(const Server *server)
{
	Record record = {0};

	raise_to(&record.created_ms, clock_ms(server));
	name_holder(server, &record, server->settings.pin);
	return (Database){.record = record, .flushed_record = record};
}

static bool
is_ours(const Server *server, const Record *record)
{
	return record->tag != 0 && record->tag == server->memory.record_tag;
}

bool
record_is_inherited(const Server *server, const Record *record)
{
	return server->role != ROLE_STANDBY && record->horizon_ms != 0 &&
		   !is_ours(server, record);
}

DatabaseRecord
record_read(const Server *server, const Record *record)
{
	DatabaseRecord read = {.holder_digest = holder_digest(&record->holder),
						   .machine_id = record->machine_id};

	if (is_ours(server, record))
		return read;
	read.horizon =
		(InheritedHorizon){record->horizon_ms, record->created_ms,
						   holder_equal(&record->writer, &server->holder)};
	read.is_from_earlier_timeline =
		record->system_identifier == server->system_identifier &&
		(server->role == ROLE_STANDBY || record->timeline < server->timeline);
	return read;
}

void
record_cover(Server *server, Record *record, int64_t time_ms)
{
	const Generator *generator = &server->memory.generator;
	int64_t wanted_ms =
		layout_tick_start_ms(&generator->layout, generator->horizon_tick);

	raise_to(&wanted_ms, time_ms + 1);
	if (server->role == ROLE_STANDBY ||
		(is_ours(server, record) && record->horizon_ms > time_ms &&
		 record->horizon_ms - wanted_ms <= LEAD_MS))
		return;
	if (server->memory.record_tag == 0)
		server->memory.record_tag = new_name();
	record->horizon_ms = wanted_ms;
	record->tag = server->memory.record_tag;
	record->writer = server->holder;
}

void
record_set_holder(Server *server, Record *record, const Choice *choice)
{
	Record named = *record;

	name_holder(server, &named,
				choice->in_fleet ? NO_MACHINE_ID : choice->machine_id);
	if (server->role != ROLE_STANDBY &&
		(named.machine_id != record->machine_id ||
		 holder_digest(&named.holder) != holder_digest(&record->holder)))
		*record = named;
}
