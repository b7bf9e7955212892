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

/*
 * Numbers one server's use of one machine ID: a TrueClaim in either oracle. 0
 * stands for none.
 */
typedef int ClaimId;
typedef uint64_t ClaimSet;

#define MAX_CLAIMS		64
#define CLAIMS_RESERVED 24 /* for the repairs at the end */

#define CLAIM_BIT(id) (UINT64_C(1) << (id))

/* What a server's clock read when it moved its horizon. */
typedef struct ClockReadings
{
	int64_t last_ms; /* or 0 if there are none */
	int64_t lowest_ms;
	int64_t highest_ms;
	bool has_leapt;
} ClockReadings;

/*
 * What a state file ought to know, whatever its bytes say.  Only the oracles
 * use this, so that a rule which forgets something cannot excuse itself.
 */
typedef struct FileHistory
{
	ClaimId current;
	ClaimSet held;
	ClaimSet heard_of;
	int64_t used_until_ms[MACHINE_ID_COUNT];
	ClaimId last_issuer;
	int last_layout;
	unsigned layouts; /* the set that it has been written under */
	const struct Sighting *sightings;
	ClockReadings clock;

	/* In a fleet; see fleet_oracle.c. */
	struct KnownLease *known_leases; /* the latest first */
	bool is_revoked;				 /* the last reply gave no lease */
	uint64_t member_directory;
	bool has_called;
} FileHistory;

typedef struct File
{
	const uint8_t *bytes; /* or NULL if there is no file */
	size_t size;
	FileHistory history;
	bool is_torn;
} File;

typedef struct Disk
{
	File visible;
	File flushed;
	File in_flight; /* the temporary file of an unfinished write */
	bool tampered;	/* damaged or removed since the last flush */
} Disk;

/* A database's sequences, which no rollback undoes. */
typedef struct Record
{
	int64_t horizon_ms;
	int tag;	   /* of the horizon's writer */
	Holder writer; /* as the tag shows it */
	int64_t created_ms;
	Holder holder; /* or nobody.  The rules get only its digest */
	int32_t machine_id;
	uint64_t system_identifier;
	uint32_t timeline;

	/* The oracles': the next ID must be above the last, if that has a time. */
	int64_t last_id;
	int64_t last_ms;
	int last_layout;
	ClaimId claim;
	int64_t drawn_until_ms[MACHINE_ID_COUNT];
} Record;

typedef struct Database
{
	ClaimRows rows;
	Record record;
	Record flushed_record;	  /* as of the last commit */
	ClaimSet committed_under; /* the oracle's */
} Database;

typedef struct Settings
{
	int32_t pin;
	int32_t region;
	int layout;
	int64_t max_lead_us;
	int64_t max_wait_us;
	bool runs_ahead;
	bool random_start;
	bool has_coordinator;
	int64_t lease_ttl_ms;
} Settings;

typedef enum FastPathStep
{
	FAST_PATH_IDLE,
	FAST_PATH_READ_CURSOR,
	FAST_PATH_COMPARE_GENERATION,
	FAST_PATH_READ_TICK,
	FAST_PATH_SWAP
} FastPathStep;

/* A call on the lock-free path, and what it has read so far. */
typedef struct FastPath
{
	FastPathStep next_step;
	uint64_t generation;
	int64_t count;
	int64_t now_us;
	uint64_t cursor;
	OpenTick tick;
	Run run;
} FastPath;

typedef struct Session
{
	bool read_only;
	ClaimRows uncommitted_rows;
	ClaimSet drew_under; /* in this transaction; the oracle's */

	uint64_t checked_generation; /* or 0 if it must check again */
	FastPath fast_path;
	int64_t flushed_tick;
	bool accepts_far_ahead;
} Session;

typedef enum CallResult
{
	CALL_PENDING, /* the call has not arrived yet */
	CALL_ERROR,
	CALL_NO_LEASE,
	CALL_LEASED
} CallResult;

/*
 * Who made a call.  While these stay the same, the server can be expected to
 * know what became of it.
 */
typedef struct Caller
{
	uint64_t boot;
	int instance;
	ClaimId last_claim; /* as an outsider */
} Caller;

typedef struct Call
{
	LeaseRequest request; /* REQUEST_NONE if there is no call */
	CallResult result;
	bool is_stray; /* late or duplicated: nobody awaits its reply */
	LeaseReply reply;

	/* The oracle's. */
	Caller caller;
	struct TrueLease *lease;
} Call;

typedef enum ShutdownStep
{
	SHUTDOWN_NONE,
	SHUTDOWN_RENEWING,
	SHUTDOWN_RELEASING
} ShutdownStep;

typedef struct Keeper
{
	bool is_running;
	ShutdownStep shutdown;
	bool file_in_doubt;
	int request_count; /* in this round */
	Call call;
} Keeper;

/* The generator's latest tick, and how far ahead of the true time it began. */
typedef struct Pace
{
	bool has_begun;
	int64_t tick;
	int64_t lead_us;
} Pace;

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
	bool lease_is_usable;
	Keeper keeper;
	int record_tag;

	/* The oracle's. */
	Pace pace;
	ClaimId claim;
	int64_t ids_handed_out;
	int64_t last_handed_out;
} Memory;

typedef enum Role
{
	ROLE_NONE,
	ROLE_PRIMARY,
	ROLE_STANDBY,
	ROLE_STOPPED_FOR_GOOD /* taken over from; it can return only as a new copy
						   */
} Role;

/* What the oracles remember of a server, and of its copies. */
typedef struct ServerHistory
{
	/* Who last gave up the order of IDs, and of those before which time. */
	Holder gave_up_order;
	int64_t given_up_ms;

	/* The rest is for a fleet. */
	int64_t last_id;	/* while the next must be greater */
	Holder last_holder; /* to start the generator */
	ClaimId last_claim;
	Token cloned_token; /* unconfirmed when its memory was cloned */

	/* Sets of machine IDs that were used as by an embedded server. */
	uint32_t embedded_on;
	uint32_t barred_from; /* those of the servers that it copies */

	bool ran_ahead; /* with no lease to stop it */
} ServerHistory;

typedef struct Server
{
	Role role;
	bool running;
	bool is_frozen;
	int upstream;

	/*
	 * Tells which server this really is.  Unlike the holder, it stays the same
	 * when the server is moved, re-created, rewound or re-seeded.
	 */
	int instance;

	/* Block-level clones share a directory, and are never pinned. */
	bool has_clones;

	uint64_t system_identifier;
	uint32_t timeline;
	int host;
	int path;
	int directory;
	int hardware; /* changes only in a clone that keeps its host name */
	int kernel;	  /* one boot of it */
	Holder holder;
	uint64_t boot;

	int64_t clock_offset_us;
	int drift_ppm;

	Settings settings;
	Disk disk;
	Database databases[DATABASE_COUNT];
	Memory memory;
	ServerHistory history;
} Server;

/*
 * What a server reports to the oracle of its world.  The first comes before a
 * choice is written, and returns the history of the new state file.
 */
typedef struct Oracle
{
	FileHistory (*chose)(Server *server, const Session *session,
						 const Choice *choice);
	void (*commanded)(Server *server, Command command);
	void (*started)(Server *server);
	void (*checked)(Server *server, const Session *session);
	void (*issued)(Server *server, Session *session, const Run *run);

	/* The ID that the server's next must be greater than, or NO_ID. */
	int64_t (*last_id)(const Server *server);
} Oracle;

typedef struct World
{
	const Oracle *oracle;
	Dice dice;
	int64_t now_us;		 /* the true time, and every monotonic clock */
	int64_t furthest_ms; /* of any horizon, and any clock at a choice */
	Layout layouts[LAYOUT_COUNT];
	bool has_creation_times;
	bool faults_are_over; /* so no write fails */
	int pinned_one_in;
	int crash_in_write_one_in;
	int last_name; /* of an instance, host, path, directory or timeline */

	Server servers[SERVER_COUNT];
	Server backup;
} World;

extern World world;

static inline int64_t
clock_us(const Server *server)
{
	return world.now_us + server->clock_offset_us;
}

static inline int64_t
clock_ms(const Server *server)
{
	return clock_us(server) / 1000;
}

static inline bool
is_pinned(const Server *server)
{
	return server->settings.pin != NO_MACHINE_ID;
}

static inline const Layout *
layout_in_use(const Server *server)
{
	return &world.layouts[server->settings.layout];
}

static inline bool
is_within_layout(const Server *server, int64_t time_us)
{
	const Layout *layout = layout_in_use(server);

	return time_us / 1000 >= layout->epoch_ms &&
		   time_us / 1000 < layout_last_tick_ms(layout) + layout->tick_ms;
}

static inline int64_t
id_time_ms(const Layout *layout, int64_t id)
{
	return layout_tick_start_ms(layout, layout_split(layout, id).tick);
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
	return (Caller){server->boot, server->instance, server->history.last_claim};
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
extern void move_elsewhere(Server *server);

/* These are in main.c.  NULL stands for the coordinator. */
extern void trace(const Server *server_or_null, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
extern _Noreturn void fail(const Server *server_or_null, const char *problem);

#endif
