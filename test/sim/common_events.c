/*
 * common_events.c
 *	  What is done to servers in any world, with a coordinator or without.
 */
#include "common_events.h"

#include "disk.h"
#include "server.h"

Server *
free_slot(const Server *source)
{
	Server *slot = random_server();

	return slot != source &&
				   (slot->role == ROLE_NONE || dice_one_in(&world.dice, 4))
			   ? slot
			   : NULL;
}

void
end_transaction(Server *server)
{
	Session *session = random_session(server);

	session_end_transaction(server, session, !dice_one_in(&world.dice, 4));
}

void
start(Server *server)
{
	if (!server->running && server->role != ROLE_STOPPED_FOR_GOOD)
		server_start(server);
}

void
damage_or_remove_file(Server *server)
{
	if (dice_one_in(&world.dice, 2))
		disk_damage_file(&server->disk);
	else
		disk_remove_file(&server->disk);
}

void
relocate(Server *server)
{
	server_crash(server, false);
	*(dice_one_in(&world.dice, 2) ? &server->host : &server->path) = new_name();
}

void
copy_data(Server *to, const Server *from)
{
	to->running = false;
	to->system_identifier = from->system_identifier;
	to->timeline = from->timeline;
	to->disk = disk_copy(&from->disk);
	memcpy(to->databases, from->databases, sizeof(to->databases));
	server_reload(to, from->settings);
}

Server *
copy_to_free_slot(Server *server)
{
	Server *copy = free_slot(server);

	if (copy == NULL)
		return NULL;
	*copy = *server;
	move_elsewhere(copy);
	copy_data(copy, server);
	copy->role = dice_one_in(&world.dice, 2) ? ROLE_PRIMARY : ROLE_STANDBY;
	copy->upstream = (int) (server - world.servers);
	trace(copy, "is the copy");
	return copy;
}

void
replicate(Server *standby)
{
	const Server *upstream = &world.servers[standby->upstream];

	if (upstream != standby &&
		upstream->system_identifier == standby->system_identifier)
		memcpy(standby->databases, upstream->databases,
			   sizeof(standby->databases));
}
