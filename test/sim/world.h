/*
 * world.h
 *	  A simulated fleet.  One seed makes one world, and all that happens in it.
 *
 * Rows and file contents are never changed in place, so assigning a struct
 * copies a database, a disk or a server.
 */
#ifndef IDGEN_SIM_WORLD_H
#define IDGEN_SIM_WORLD_H

#include "lease/request.h"
#include "snowflake/first_call.h"
#include "snowflake/generator.h"
#include "support/arena.h"
#include "support/dice.h"

#define SERVER_COUNT	 5
#define DATABASE_COUNT	 2
#define SESSION_COUNT	 3
#define LAYOUT_COUNT	 2
#define MAX_MACHINE_BITS 4
#define MACHINE_ID_COUNT (1 << MAX_MACHINE_BITS)

/* One server's spell on one machine ID; see oracle.c.  0 stands for none. */
typedef int TenureId;
typedef uint64_t TenureSet;

#define MAX_TENURES		 64
#define TENURES_RESERVED 24 /* for the repairs at the end */

#define TENURE(id) (UINT64_C(1) << (id))

/* What a state file has been told, whatever its bytes say.  The oracle's. */
typedef struct Testimony
{
	TenureId current;
	TenureSet held;
	TenureSet heard_of;
	int64_t used_until_ms[MACHINE_ID_COUNT];
	TenureId last_issuer;
	int last_layout;

	/* In a fleet; see fleet_oracle.c. */
	struct Promise *promises; /* the latest first */
	bool is_revoked;		  /* since the latest */
	uint64_t member_directory;
} Testimony;

typedef struct File
{
	const uint8_t *bytes; /* or NULL if there is no file */
	size_t size;
	Testimony testimony;
} File;

typedef struct Disk
{
	File visible;
	File flushed;
	File in_flight; /* the temporary file of an unfinished write */
	bool tampered;	/* with, since the last flush */
} Disk;

typedef struct Database
{
	ClaimRows rows;
	TenureSet committed_under; /* the oracle's */
} Database;

typedef struct Settings
{
	int32_t pin;
	int32_t region;
	int layout;
	int64_t max_lead_us;
	int64_t max_wait_us;
	bool random_start;
	bool has_coordinator;
	int64_t lease_ttl_ms;
} Settings;

typedef enum GrabStep
{
	GRAB_IDLE,
	GRAB_READ_CURSOR,
	GRAB_COMPARE_GENERATION,
	GRAB_READ_TICK,
	GRAB_SWAP
} GrabStep;

/* A call that is taking IDs with no lock, and what it has read so far. */
typedef struct Grab
{
	GrabStep next_step;
	uint64_t generation;
	int64_t count;
	int64_t now_us;
	uint64_t cursor;
	OpenTick tick;
	Run run;
} Grab;

typedef struct Session
{
	bool read_only;
	ClaimRows uncommitted_rows;
	TenureSet drew_under; /* in this transaction; the oracle's */

	uint64_t checked_generation; /* or 0 if it must check again */
	Grab grab;
	int64_t flushed_tick;
} Session;

typedef enum Response
{
	RESPONSE_PENDING, /* the call has not arrived yet */
	RESPONSE_ERROR,
	RESPONSE_NO_LEASE,
	RESPONSE_TERMS
} Response;

/* While these stay the same, a server can account for its calls. */
typedef struct Caller
{
	uint64_t boot;
	int line;
	TenureId last_tenure; /* as an outsider */
} Caller;

typedef struct Call
{
	LeaseRequest request; /* REQUEST_NONE if there is no call */
	Response response;
	bool is_stray; /* nobody waits for its answer */
	LeaseReply terms;

	/* The oracle's. */
	Caller caller;
	struct Grant *grant;
} Call;

typedef enum Farewell
{
	FAREWELL_NONE,
	FAREWELL_RENEWING,
	FAREWELL_RELEASING
} Farewell;

typedef struct Keeper
{
	bool is_running;
	Farewell farewell;
	bool file_in_doubt;
	int request_count; /* in this round */
	Call call;
} Keeper;

/* What a crash loses. */
typedef struct Memory
{
	Generator generator;
	OpenTick open_tick;
	uint64_t cursor;
	bool is_running;
	uint64_t generation;
	int64_t horizon_in_flight;
	Session sessions[SESSION_COUNT];
	bool lease_trusted;
	Keeper keeper;

	/* The oracle's. */
	TenureId tenure;
	int64_t ids_handed_out;
	int64_t last_handed_out;
} Memory;

typedef enum Role
{
	ROLE_NONE,
	ROLE_PRIMARY,
	ROLE_STANDBY,
	ROLE_FENCED /* taken over from; it can return only as a new copy */
} Role;

/* What the oracle of a fleet remembers of a server, and of its copies. */
typedef struct Past
{
	int64_t last_id;	/* while the next must be greater */
	Holder last_holder; /* to open a window */
	TenureId last_tenure;
	Token cloned_token; /* unconfirmed when its memory was cloned */

	/* Sets of the machine IDs that were used without a lease's end. */
	uint32_t embedded_on;
	uint32_t barred_from; /* by whom it was copied from */

	bool ran_ahead; /* with no lease to stop it */
} Past;

typedef struct Server
{
	Role role;
	bool running;
	bool is_frozen;
	int upstream;

	/* Stays while the server is moved, re-created, rewound or re-seeded. */
	int line;

	/* Block-level clones share a directory, and are never pinned. */
	bool has_clones;

	uint64_t system_identifier;
	uint32_t timeline;
	int host;
	int path;
	int directory;
	int kernel; /* one boot of it */
	Holder holder;
	uint64_t boot;

	int64_t clock_offset_us;
	int drift_ppm;

	Settings settings;
	Disk disk;
	Database databases[DATABASE_COUNT];
	Memory memory;
	Past past;
} Server;

/* What a server reports.  The first gives the testimony of the new file. */
typedef struct Oracle
{
	Testimony (*decided)(Server *server, const Session *session,
						 const Choice *choice);
	void (*commanded)(Server *server, Command command);
	void (*opened)(Server *server);
	void (*checked)(Server *server, const Session *session);
	void (*issued)(Server *server, Session *session, const Run *run);
} Oracle;

typedef struct World
{
	const Oracle *oracle;
	Dice dice;
	int64_t now_us; /* the true time */
	Layout layouts[LAYOUT_COUNT];
	bool has_creation_times;
	bool is_calm; /* no write fails any more */
	int pinned_one_in;
	int crash_in_write_one_in;
	int last_name; /* of a line, host, path, directory or timeline */

	Server servers[SERVER_COUNT];
	Server backup;
} World;

extern World world;

static inline int64_t
clock_us(const Server *server)
{
	return world.now_us + server->clock_offset_us;
}

static inline const Layout *
layout_in_use(const Server *server)
{
	return &world.layouts[server->settings.layout];
}

static inline MachineRange
allowed_range(const Server *server)
{
	const Settings *settings = &server->settings;

	return settings->pin != NO_MACHINE_ID
			   ? (MachineRange){settings->pin, settings->pin}
			   : layout_automatic_range(layout_in_use(server),
										settings->region);
}

static inline Database *
database_of(Server *server, const Session *session)
{
	return &server->databases[(session - server->memory.sessions) %
							  DATABASE_COUNT];
}

static inline Caller
caller_of(const Server *server)
{
	return (Caller){server->boot, server->line, server->past.last_tenure};
}

static inline void
raise_to(int64_t *value, int64_t at_least)
{
	if (*value < at_least)
		*value = at_least;
}

extern void world_create(uint64_t seed);
extern void world_pass_time(int64_t time_us);

extern Server *random_server(void);
extern Session *random_session(Server *server);

extern int new_name(void);
extern Settings random_settings(void);
extern int32_t random_pin(const Layout *layout);

/* Each of these leaves the server stopped. */
extern void install_server(Server *server);
extern void move_to_new_place(Server *server);

/* These are in main.c.  NULL stands for the coordinator. */
extern void trace(const Server *server_or_null, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
extern _Noreturn void fail(const Server *server_or_null, const char *problem);

#endif
