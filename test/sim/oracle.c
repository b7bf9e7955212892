/*
 * oracle.c
 *	  Checks that IDs are unique and in order, and that no two generators can
 *	  issue the same ticks on one machine ID.
 *
 * A TrueClaim is one server's use of one machine ID.  Any two must use
 * different ticks, unless the later one began "blind" to the earlier: in one of
 * the ways that docs/repeats.md lists.  That is judged by what the state file
 * and the table have been told, never by what the pure rules wrote in them.  So
 * a claim that the rules forget excuses nothing.
 *
 * A server may also reuse a machine ID when every allowed one has a claim.  A
 * take-over has no excuse for a clock that is behind, if its database has all
 * of the old holder's IDs.
 */
#include "oracle.h"

#include "ledger.h"
#include "record.h"
#include "sightings.h"

typedef struct TrueClaim
{
	int32_t machine_id;
	Holder holder;
	int instance;
	int directory;
	bool stopped_for_good;
	ClaimSet blind_to;
	ClaimSet
		reused_from; /* among those, by this claim or one that it resumes */

	/* Of its last ID: the tick in each layout, and the latest start and end. */
	int64_t last_tick[LAYOUT_COUNT];
	int64_t last_id_ms;
	int64_t used_until_ms;
} TrueClaim;

/* A server's last ID, for as long as the next must be greater. */
typedef struct Order
{
	Holder holder;
	int layout;
	int64_t id;
	bool layout_accepted; /* since then */
} Order;

static struct
{
	TrueClaim claims[MAX_CLAIMS];
	ClaimId last_claim;
	Order orders[SERVER_COUNT];
	bool ever_shared[MACHINE_ID_COUNT]; /* by a take-over, or by reuse */
	int64_t recent_id[LAYOUT_COUNT];
} truth;

void
oracle_reset(void)
{
	memset(&truth, 0, sizeof(truth));
	for (int i = 0; i < LAYOUT_COUNT; i++)
		truth.recent_id[i] = NO_ID;
}

bool
oracle_has_room(void)
{
	return truth.last_claim < MAX_CLAIMS - CLAIMS_RESERVED;
}

static bool
is_claim_of(ClaimId id, const Server *server, int32_t machine_id)
{
	return id != 0 && truth.claims[id].machine_id == machine_id &&
		   holder_equal(&truth.claims[id].holder, &server->holder);
}

static bool
are_clones(const TrueClaim *claim, const Server *server)
{
	return claim->directory == server->directory && server->has_clones &&
		   claim->instance != server->instance;
}

static bool
has_held(const FileHistory *history, int32_t machine_id)
{
	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		if ((history->held & CLAIM_BIT(id)) &&
			truth.claims[id].machine_id == machine_id)
			return true;
	}
	return false;
}

/* Is this an automatic server's pick, when every machine ID has a claim? */
static bool
is_forced_reuse(Server *server, const Session *session, const Choice *choice)
{
	return choice->result == CHOICE_PICKED &&
		   !has_unclaimed_id(sightings_of(server, session), server) &&
		   !was_last_in_use(server, session, choice->machine_id);
}

/*
 * How far the database shows a machine ID to have been used.  Its horizon does
 * so only until the server makes that its own, and only while it has not come
 * down.
 */
static int64_t
shown_until_ms(Server *server, const Session *session, int32_t machine_id)
{
	const Record *record = &database_of(server, session)->record;
	int64_t until_ms = record->drawn_until_ms[machine_id];

	return record_is_inherited(server, record) && until_ms <= record->horizon_ms
			   ? until_ms
			   : 0;
}

/*
 * Is this one of the cases in which an embedded server cannot keep clear of an
 * earlier claim on the machine ID that it has chosen?
 */
static bool
begins_blind_to(ClaimId id, Server *server, const Session *session,
				const FileHistory *history, const Choice *choice)
{
	const TrueClaim *earlier = &truth.claims[id];

	/* Unrelated servers, sibling copies, and a pin with no claim in sight. */
	if (!(history->heard_of & CLAIM_BIT(id)))
		return true;

	if (earlier->instance != server->instance && !earlier->stopped_for_good)
		return is_forced_reuse(server, session, choice);

	/* There is no excuse if this server can tell that it has lost its file. */
	if (holder_equal(&earlier->holder, &server->holder) &&
		!has_held(history, earlier->machine_id))
		return false;

	/* Nor for a take-over in a database that has all of the earlier IDs. */
	if (choice->result == CHOICE_TAKEN_OVER &&
		shown_until_ms(server, session, earlier->machine_id) >=
			earlier->used_until_ms)
		return false;

	/* The file lacks the last horizon, and the clock is behind the last ID. */
	return history->used_until_ms[earlier->machine_id] <
			   earlier->used_until_ms &&
		   clock_us(server) / 1000 <= earlier->last_id_ms;
}

/* A server that comes back to a machine ID cannot undo its reuse of it. */
static ClaimSet
reused_before(const Server *server, const FileHistory *history,
			  int32_t machine_id)
{
	ClaimSet others = 0;

	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		const TrueClaim *claim = &truth.claims[id];

		if (claim->machine_id == machine_id &&
			(claim->instance == server->instance ||
			 (history->held & CLAIM_BIT(id))))
			others |= claim->reused_from;
	}
	return others;
}

static ClaimId
begin_claim(Server *server, const Session *session, const FileHistory *history,
			const Choice *choice)
{
	TrueClaim claim = {.machine_id = choice->machine_id,
					   .holder = server->holder,
					   .instance = server->instance,
					   .directory = server->directory};

	for (int i = 0; i < LAYOUT_COUNT; i++)
		claim.last_tick[i] = NO_TICK;
	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		if (truth.claims[id].machine_id == claim.machine_id &&
			begins_blind_to(id, server, session, history, choice))
			claim.blind_to |= CLAIM_BIT(id);
	}
	claim.reused_from = reused_before(server, history, claim.machine_id);
	claim.blind_to |= claim.reused_from;
	if (is_forced_reuse(server, session, choice))
	{
		claim.reused_from = claim.blind_to;
		truth.ever_shared[claim.machine_id] = true;
		tally->reuses++;
	}

	if (truth.last_claim == MAX_CLAIMS - 1)
		fail(server, "the machine ID changes without end");
	tally->machine_ids_taken++;
	truth.claims[++truth.last_claim] = claim;
	return truth.last_claim;
}

/*
 * The claims of the rows, and that of the record if its digest is plainly
 * another's.  A digest cannot show that a holder has come back to a machine ID.
 */
static ClaimSet
claims_shown(Server *server, const Session *session)
{
	const Database *database = database_of(server, session);
	const Record *record = &database->record;
	uint32_t digest = holder_digest(&record->holder);
	bool is_news =
		record->claim != 0 && holder_digest_is_other(&server->holder, digest);

	for (ClaimId id = 1; id < record->claim; id++)
		is_news &= truth.claims[id].machine_id != record->machine_id ||
				   holder_digest(&truth.claims[id].holder) != digest;
	return database->committed_under | (is_news ? CLAIM_BIT(record->claim) : 0);
}

static FileHistory
chose(Server *server, const Session *session, const Choice *choice)
{
	FileHistory history = server->disk.visible.history;

	if (!choice_succeeded(choice))
		return history;

	history.heard_of |= claims_shown(server, session);
	if (!is_claim_of(history.current, server, choice->machine_id))
		history.current = begin_claim(server, session, &history, choice);
	history.held |= CLAIM_BIT(history.current);
	history.heard_of |= CLAIM_BIT(history.current);
	return history;
}

static Order *
order_of(const Server *server)
{
	return &truth.orders[server - world.servers];
}

static void
commanded(Server *server, Command command)
{
	if (command == COMMAND_SWITCH)
		order_of(server)->id = NO_ID;
	if (command == COMMAND_ACCEPT_LAYOUT)
		order_of(server)->layout_accepted = true;
}

static bool
must_keep_apart(ClaimId a, ClaimId b)
{
	return truth.claims[a].machine_id == truth.claims[b].machine_id &&
		   !(truth.claims[a].blind_to & CLAIM_BIT(b)) &&
		   !(truth.claims[b].blind_to & CLAIM_BIT(a));
}

static void
started(Server *server)
{
	Memory *memory = &server->memory;
	const FileHistory *history = &server->disk.visible.history;
	Order *order = order_of(server);

	if (!is_claim_of(history->current, server, memory->generator.machine_id))
		fail(server, "the generator starts on a claim that the file lacks");

	/* After a restart, only the server's own file can keep the order. */
	if (memory->claim == 0 && (history->last_issuer == 0 ||
							   !holder_equal(&order->holder, &server->holder)))
		order->id = NO_ID;
	memory->claim = history->current;

	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		if (must_keep_apart(id, memory->claim) &&
			truth.claims[id].last_tick[server->settings.layout] >=
				floor_tick_of(&memory->generator))
			fail(server, "the generator starts below earlier IDs");
	}
}

static void
checked(Server *server, const Session *session)
{
	FileHistory *history = &server->disk.visible.history;
	int32_t machine_id = server->memory.generator.machine_id;

	history->heard_of |= claims_shown(server, session);
	database_of(server, session)->record.claim = server->memory.claim;
	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		const TrueClaim *other = &truth.claims[id];

		if ((history->heard_of & CLAIM_BIT(id)) &&
			other->machine_id == machine_id &&
			other->instance != server->instance &&
			!truth.ever_shared[machine_id])
			fail(server, "it goes on although it has heard of another holder");
	}
}

static bool
is_excused(int earlier, int later)
{
	return !must_keep_apart(earlier, later);
}

static void
note_use(Server *server, Record *record, int64_t tick)
{
	Disk *disk = &server->disk;
	File *files[] = {&disk->visible, &disk->flushed, &disk->in_flight};
	TrueClaim *claim = &truth.claims[server->memory.claim];
	int64_t end_ms = layout_tick_start_ms(layout_in_use(server), tick + 1);

	raise_to(&claim->last_tick[server->settings.layout], tick);
	raise_to(&claim->last_id_ms, end_ms - layout_in_use(server)->tick_ms);
	raise_to(&claim->used_until_ms, end_ms);
	raise_to(&record->drawn_until_ms[claim->machine_id], end_ms);

	for (size_t i = 0; i < COUNT_OF(files); i++)
	{
		FileHistory *history = &files[i]->history;

		if (files[i]->bytes == NULL || files[i]->is_torn)
			continue;
		raise_to(&history->used_until_ms[claim->machine_id], end_ms);
		history->last_issuer = server->memory.claim;
		history->last_layout = server->settings.layout;
	}
}

static void
issued(Server *server, Session *session, const Run *run)
{
	const FileHistory *history = &server->disk.visible.history;
	Order *order = order_of(server);
	int layout = server->settings.layout;

	if (holder_equal(&truth.claims[history->last_issuer].holder,
					 &server->holder) &&
		history->last_layout != layout && !order->layout_accepted)
		fail(server, "the layout has changed without being accepted");

	ledger_enter(server, run, order->layout == layout ? order->id : NO_ID,
				 server->memory.claim, is_excused);
	*order = (Order){server->holder, layout, last_of_run(run), false};
	truth.recent_id[layout] = order->id;
	note_use(server, &database_of(server, session)->record,
			 layout_split(layout_in_use(server), run->first_id).tick);
	session->drew_under |= CLAIM_BIT(server->memory.claim);
}

static int64_t
last_id(const Server *server)
{
	const Order *order = order_of(server);

	return order->layout == server->settings.layout ? order->id : NO_ID;
}

const Oracle embedded_oracle = {chose,	 commanded, started,
								checked, issued,	last_id};

static bool
ticks_overlap(const Generator *a, const Generator *b)
{
	return layout_equal(&a->layout, &b->layout) &&
		   floor_tick_of(a) < b->horizon_tick &&
		   floor_tick_of(b) < a->horizon_tick;
}

void
oracle_check_generators(void)
{
	for (const Server *a = world.servers; a < world.servers + SERVER_COUNT; a++)
	{
		if (!can_issue(a))
			continue;
		check_horizon(a);
		for (const Server *b = world.servers; b < a; b++)
		{
			if (can_issue(b) &&
				must_keep_apart(a->memory.claim, b->memory.claim) &&
				ticks_overlap(&a->memory.generator, &b->memory.generator))
				fail(a, "two generators can issue the same IDs");
		}
	}
}

int64_t
oracle_last_id_ms(int32_t machine_id)
{
	int64_t last_ms = 0;

	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		if (truth.claims[id].machine_id == machine_id)
			raise_to(&last_ms, truth.claims[id].last_id_ms);
	}
	return last_ms;
}

bool
oracle_database_has_all(Server *server, const Session *session,
						int32_t machine_id)
{
	return shown_until_ms(server, session, machine_id) >
		   oracle_last_id_ms(machine_id);
}

bool
oracle_may_return_to(const Server *server, int32_t machine_id)
{
	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		const TrueClaim *claim = &truth.claims[id];

		if (claim->machine_id == machine_id &&
			(claim->instance == server->instance || are_clones(claim, server)))
			return true;
	}
	return false;
}

void
oracle_others_stopped(const Server *successor, int32_t machine_id)
{
	truth.ever_shared[machine_id] = true;
	for (ClaimId id = 1; id <= truth.last_claim; id++)
	{
		TrueClaim *claim = &truth.claims[id];

		if (claim->machine_id == machine_id &&
			claim->instance != successor->instance)
			claim->stopped_for_good = true;
	}
}

int64_t
oracle_recent_id(int layout)
{
	return truth.recent_id[layout];
}
