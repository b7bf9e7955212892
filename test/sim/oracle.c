/*
 * oracle.c
 *	  Checks the window invariant, uniqueness and order.
 *
 * A tenure is one server's spell on one machine ID.  Any two must keep clear of
 * each other, unless the later one began "blind" to the earlier: in one of the
 * ways that docs/guarantees.md lists as what idgen cannot know.  That is judged
 * by what the file and the table have been told, never by what the core wrote
 * in them, so a record that the core forgets excuses nothing.
 */
#include "oracle.h"

#include "ledger.h"

typedef struct Tenure
{
	int32_t machine_id;
	Holder holder;
	int line;
	int directory;
	bool fenced;
	TenureSet blind_to;

	/* Of its last ID: the tick in each layout, and the latest start and end. */
	int64_t last_tick[LAYOUT_COUNT];
	int64_t last_id_ms;
	int64_t used_until_ms;
} Tenure;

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
	Tenure tenures[MAX_TENURES];
	TenureId last_tenure;
	Order orders[SERVER_COUNT];
	bool ever_shared[MACHINE_ID_COUNT]; /* by a take-over, or among clones */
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
	return truth.last_tenure < MAX_TENURES - TENURES_RESERVED;
}

static bool
is_tenure_of(TenureId id, const Server *server, int32_t machine_id)
{
	return id != 0 && truth.tenures[id].machine_id == machine_id &&
		   holder_equal(&truth.tenures[id].holder, &server->holder);
}

static bool
are_clones(const Tenure *tenure, const Server *server)
{
	return tenure->directory == server->directory && server->has_clones &&
		   tenure->line != server->line;
}

static bool
has_held(const Testimony *file, int32_t machine_id)
{
	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		if ((file->held & TENURE(id)) &&
			truth.tenures[id].machine_id == machine_id)
			return true;
	}
	return false;
}

/* The limits of embedded mode. */
static bool
begins_blind_to(TenureId id, const Server *server, const Testimony *file,
				const Choice *choice)
{
	const Tenure *earlier = &truth.tenures[id];

	/* Unrelated servers, sibling copies, and a pin with no record in sight. */
	if (!(file->heard_of & TENURE(id)))
		return true;

	/* A block-level clone that has run out of machine IDs. */
	if (are_clones(earlier, server))
		return choice->free_count == 0;

	/* Its holder may be running, or this server knows that it lost its file. */
	if (!(earlier->line == server->line || earlier->fenced) ||
		(holder_equal(&earlier->holder, &server->holder) &&
		 !has_held(file, earlier->machine_id)))
		return false;

	/* Kept without its last horizon, and with the clock behind. */
	return file->used_until_ms[earlier->machine_id] < earlier->used_until_ms &&
		   clock_us(server) / 1000 <= earlier->last_id_ms;
}

static TenureId
begin_tenure(const Server *server, const Testimony *file, const Choice *choice)
{
	Tenure tenure = {.machine_id = choice->machine_id,
					 .holder = server->holder,
					 .line = server->line,
					 .directory = server->directory};

	for (int i = 0; i < LAYOUT_COUNT; i++)
		tenure.last_tick[i] = NO_TICK;
	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		if (truth.tenures[id].machine_id == tenure.machine_id &&
			begins_blind_to(id, server, file, choice))
			tenure.blind_to |= TENURE(id);
	}
	if (server->has_clones && choice->free_count == 0)
		truth.ever_shared[tenure.machine_id] = true;

	if (truth.last_tenure == MAX_TENURES - 1)
		fail(server, "the machine ID changes without end");
	tally->tenures++;
	truth.tenures[++truth.last_tenure] = tenure;
	return truth.last_tenure;
}

static Testimony
decided(Server *server, const Session *session, const Choice *choice)
{
	Testimony file = server->disk.visible.testimony;

	if (!choice_succeeded(choice))
		return file;

	file.heard_of |= database_of(server, session)->committed_under;
	if (!is_tenure_of(file.current, server, choice->machine_id))
		file.current = begin_tenure(server, &file, choice);
	file.held |= TENURE(file.current);
	file.heard_of |= TENURE(file.current);
	return file;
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
must_keep_apart(TenureId a, TenureId b)
{
	return truth.tenures[a].machine_id == truth.tenures[b].machine_id &&
		   !(truth.tenures[a].blind_to & TENURE(b)) &&
		   !(truth.tenures[b].blind_to & TENURE(a));
}

static void
opened(Server *server)
{
	Memory *memory = &server->memory;
	const Testimony *file = &server->disk.visible.testimony;
	Order *order = order_of(server);

	if (!is_tenure_of(file->current, server, memory->generator.machine_id))
		fail(server, "a window opens that the state file does not name");

	/* After a restart, only the server's own file can keep the order. */
	if (memory->tenure == 0 && (file->last_issuer == 0 ||
								!holder_equal(&order->holder, &server->holder)))
		order->id = NO_ID;
	memory->tenure = file->current;

	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		if (must_keep_apart(id, memory->tenure) &&
			truth.tenures[id].last_tick[server->settings.layout] >=
				floor_tick_of(&memory->generator))
			fail(server, "a window opens below earlier IDs");
	}
}

static void
checked(Server *server, const Session *session)
{
	Testimony *file = &server->disk.visible.testimony;
	int32_t machine_id = server->memory.generator.machine_id;

	file->heard_of |= database_of(server, session)->committed_under;
	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		const Tenure *other = &truth.tenures[id];

		if ((file->heard_of & TENURE(id)) && other->machine_id == machine_id &&
			other->line != server->line && !truth.ever_shared[machine_id])
			fail(server, "it goes on although it has heard of another holder");
	}
}

static bool
is_excused(int earlier, int later)
{
	return !must_keep_apart(earlier, later);
}

static void
note_use(Server *server, int64_t tick)
{
	Disk *disk = &server->disk;
	File *files[] = {&disk->visible, &disk->flushed, &disk->in_flight};
	Tenure *tenure = &truth.tenures[server->memory.tenure];
	int64_t end_ms = layout_tick_start_ms(layout_in_use(server), tick + 1);

	raise_to(&tenure->last_tick[server->settings.layout], tick);
	raise_to(&tenure->last_id_ms, end_ms - layout_in_use(server)->tick_ms);
	raise_to(&tenure->used_until_ms, end_ms);

	for (size_t i = 0; i < COUNT_OF(files); i++)
	{
		Testimony *file = &files[i]->testimony;

		if (files[i]->bytes == NULL)
			continue;
		raise_to(&file->used_until_ms[tenure->machine_id], end_ms);
		file->last_issuer = server->memory.tenure;
		file->last_layout = server->settings.layout;
	}
}

static void
issued(Server *server, Session *session, const Run *run)
{
	const Testimony *file = &server->disk.visible.testimony;
	Order *order = order_of(server);
	int layout = server->settings.layout;

	if (holder_equal(&truth.tenures[file->last_issuer].holder,
					 &server->holder) &&
		file->last_layout != layout && !order->layout_accepted)
		fail(server, "the layout has changed without consent");

	ledger_enter(server, run, order->layout == layout ? order->id : NO_ID,
				 server->memory.tenure, is_excused);
	*order = (Order){server->holder, layout, last_of_run(run), false};
	truth.recent_id[layout] = order->id;
	note_use(server, layout_split(layout_in_use(server), run->first_id).tick);
	session->drew_under |= TENURE(server->memory.tenure);
}

const Oracle embedded_oracle = {decided, commanded, opened, checked, issued};

static bool
windows_overlap(const Generator *a, const Generator *b)
{
	return layout_equal(&a->layout, &b->layout) &&
		   floor_tick_of(a) < b->horizon_tick &&
		   floor_tick_of(b) < a->horizon_tick;
}

void
oracle_check_windows(void)
{
	for (const Server *a = world.servers; a < world.servers + SERVER_COUNT; a++)
	{
		if (!has_window(a))
			continue;
		check_horizon(a);
		for (const Server *b = world.servers; b < a; b++)
		{
			if (has_window(b) &&
				must_keep_apart(a->memory.tenure, b->memory.tenure) &&
				windows_overlap(&a->memory.generator, &b->memory.generator))
				fail(a, "two windows overlap");
		}
	}
}

int64_t
oracle_last_id_ms(int32_t machine_id)
{
	int64_t last_ms = 0;

	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		if (truth.tenures[id].machine_id == machine_id)
			raise_to(&last_ms, truth.tenures[id].last_id_ms);
	}
	return last_ms;
}

bool
oracle_may_return_to(const Server *server, int32_t machine_id)
{
	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		const Tenure *tenure = &truth.tenures[id];

		if (tenure->machine_id == machine_id &&
			(tenure->line == server->line || are_clones(tenure, server)))
			return true;
	}
	return false;
}

void
oracle_fenced(const Server *successor, int32_t machine_id)
{
	truth.ever_shared[machine_id] = true;
	for (TenureId id = 1; id <= truth.last_tenure; id++)
	{
		Tenure *tenure = &truth.tenures[id];

		if (tenure->machine_id == machine_id && tenure->line != successor->line)
			tenure->fenced = true;
	}
}

int64_t
oracle_recent_id(int layout)
{
	return truth.recent_id[layout];
}
