# What can befall a migration: crashes, aborts, transactions in its way, lagging
# replicas, and changes to the tables that it is copying.
use strict;
use warnings;

use IdgenNode;
use Migration;
use Test::More;
use Wait;

my $node = IdgenNode->create('faults');

create_app($node);

# A trigger on the table of steps notes each one, and holds up one that matches
# a pattern just before it commits.
$node->sql(
	q{
	CREATE SCHEMA watcher;
	CREATE TABLE watcher.pauses (pattern text);
	CREATE TABLE watcher.steps (step text);
	CREATE FUNCTION watcher.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
	DECLARE
		step text := concat_ws(' ', OLD.action, nullif(OLD.next_block, 0), OLD.label);
		pause text;
	BEGIN
		INSERT INTO watcher.steps VALUES (step);
		LOOP
			SELECT pattern INTO pause FROM watcher.pauses WHERE step ~ pattern;
			EXIT WHEN NOT FOUND;
			PERFORM set_config('application_name', 'paused at ' || pause, true), pg_sleep(0.02);
		END LOOP;
		RETURN NULL;
	END $$;
	CREATE FUNCTION watcher.attach() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
	BEGIN
		IF EXISTS (SELECT FROM pg_event_trigger_ddl_commands() WHERE object_identity = 'public.idgen_migration') THEN
			CREATE TRIGGER note AFTER DELETE OR UPDATE OF next_block ON public.idgen_migration
			FOR EACH ROW EXECUTE FUNCTION watcher.note();
		END IF;
	END $$;
	CREATE EVENT TRIGGER attach ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION watcher.attach()});

my $FIRST_BATCH = '^copy copying';
my $LATER_BATCH = '^copy \d';
my $COPIED = '^catch up indexing';
my $SWAPPED = '^run checking';

# Only items is narrow. With a page for each row, 1,200 of them take two batches.
sub create_tables
{
	my ($rows) = @_;

	$node->sql('DELETE FROM watcher.pauses; DELETE FROM watcher.steps');
	return as_app(
		$node, qq{
		DROP TABLE IF EXISTS items, parts CASCADE;
		CREATE TABLE items (id serial PRIMARY KEY, place integer UNIQUE DEFERRABLE INITIALLY DEFERRED, stock integer, label text)
			WITH (fillfactor = 10);
		CREATE TABLE parts (item bigint REFERENCES items ON DELETE CASCADE);
		INSERT INTO items (place, stock, label) SELECT n, 1, repeat('x', 400) FROM generate_series(1, $rows) n;
		INSERT INTO parts SELECT id FROM items});
}

my $CONTENTS = q{SELECT count(*), md5(string_agg(items::text, ' ' ORDER BY id)), (SELECT count(*) FROM parts) FROM items};
my $WRITES = q{UPDATE items SET stock = stock + 1 WHERE id % 3 = 0;
	DELETE FROM items WHERE id = (SELECT min(id) FROM items);
	INSERT INTO items (stock) VALUES (7)};

sub pause_at
{
	my ($pattern) = @_;
	return $node->sql("BEGIN; DELETE FROM watcher.pauses; INSERT INTO watcher.pauses VALUES ('$pattern'); COMMIT");
}

sub wait_for_pause
{
	return $node->wait_for_sql(
		"SELECT count(*) = 1 FROM pg_stat_activity JOIN watcher.pauses ON application_name = 'paused at ' || pattern");
}

sub resume
{
	my ($server) = @_;
	return ($server // $node)->sql('DELETE FROM watcher.pauses');
}

sub go_on_to
{
	my ($pattern) = @_;

	pause_at($pattern);
	return wait_for_pause();
}

sub start_paused
{
	my ($pattern, @arguments) = @_;

	pause_at($pattern);
	my $migration = Migration->start($node, @arguments);
	wait_for_pause();
	return $migration;
}

# Leaves all steps done that come before the pattern.
sub stop_before
{
	my ($pattern) = @_;
	my $migration = start_paused($pattern);

	$node->sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ~ '^paused'");
	$migration->finish;
	return resume();
}

sub steps_done
{
	my ($pattern, $server) = @_;
	return ($server // $node)->sql("SELECT count(*) FROM watcher.steps WHERE step ~ '$pattern'");
}

sub session
{
	my ($sql) = @_;
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->{pid} = $session->query_safe('SET ROLE app; SELECT pg_backend_pid()');
	$session->query_safe($sql);
	return $session;
}

# Returns what the server has said against the SQL.
sub errors_of
{
	my ($session, $sql) = @_;
	return $session->query("$sql;\n\\echo :LAST_ERROR_MESSAGE") =~ s/\A\s+|\s+\z//gr;
}

sub is_migrated
{
	my ($contents, $server) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$server //= $node;
	is($server->sql($CONTENTS), $contents, 'no write is lost');
	is( $server->sql(
			"SELECT pg_typeof((NULL::items).id), convalidated FROM pg_constraint WHERE conname = 'parts_item_fkey'"),
		'bigint|t',
		'the key is wide, and its foreign key valid');
	return is(traces($server), '', 'no trace is left');
}

for my $case ([ 'in mid-copy', $LATER_BATCH ], [ 'right after a swap', $SWAPPED ])
{
	my ($when, $pattern) = @$case;

	subtest "a crash and a failover $when" => sub {
		create_tables(1200);
		my $standby = $node->copy('standby' . length $when, has_streaming => 1);
		my $migration = start_paused($pattern);

		as_app($node, $WRITES);
		my $contents = $node->sql($CONTENTS);

		$node->wait_for_catchup($standby);
		$node->stop('immediate');
		is($migration->status, 1, 'the command fails');
		$standby->promote;
		$node->start;

		for my $server ($node, $standby)
		{
			resume($server);
			migrates($server, 'it goes on, on ' . $server->name);
			is_migrated($contents, $server);
			is(steps_done($FIRST_BATCH, $server), 1, 'the first batch was not copied again');
			cmp_ok(as_app($server, 'INSERT INTO items DEFAULT VALUES RETURNING id'), '>', 2**32, 'a new key is a Snowflake');
		}
		$standby->stop('immediate');
	};
}

subtest 'an abort' => sub {
	create_tables(1200);
	my $schema = schema_of($node);

	for my $stage ('^watch', $LATER_BATCH, '^run building', '^mirror', '^await', '^swap')
	{
		stop_before($stage);
		as_app($node, $WRITES);
		my $contents = $node->sql($CONTENTS);

		like(migrates($node, "before $stage", '--abort'), qr/unfinished copy is gone/, '... finds a copy');
		is(schema_of($node), $schema, '... and leaves the schema');
		is($node->sql($CONTENTS), $contents, '... and the rows as they were');
	}

	my $contents = $node->sql($CONTENTS);

	stop_before($SWAPPED);
	migrates($node, 'after the swap', '--abort');
	is_migrated($contents);
};

subtest 'an abort while the copy is being read' => sub {
	create_tables(10);
	stop_before($COPIED);
	my $shadow = $node->sql("SELECT attrelid::regclass FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		WHERE attname = 'idgen_ctid' AND relkind = 'r'");
	my $reader = session("BEGIN; LOCK $shadow IN ACCESS SHARE MODE");
	my $abort = Migration->start($node, '--abort')
	  ->wait_for_output(qr/waiting for a lock on public\.$shadow, which process $reader->{pid} is using/);

	$reader->quit;
	$abort->succeeds('it ends after the reader');
	is(traces($node), '', 'no trace is left');
};

subtest 'two runs at once' => sub {
	create_tables(10);
	my $contents = $node->sql($CONTENTS);
	my $first = start_paused($COPIED);

	for my $second (map { Migration->start($node, @$_) } [], ['--abort'])
	{
		is($second->status, 1, 'the second fails');
		like($second->output, qr/another pg_idgen migrate is running/, '... and says why');
	}
	resume();
	$first->succeeds('the first ends');
	is_migrated($contents);
};

# The transaction in the way ends only after the writes, so any lock_timeout would do.
for my $case ([ 'reader', 'SELECT count(*) FROM items' ], [ 'writer', 'INSERT INTO items (id, stock) VALUES (100, 5)' ])
{
	my ($kind, $sql) = @$case;

	subtest "a long $kind" => sub {
		create_tables(10);
		my $long = session("BEGIN; $sql");
		my $migration = Migration->start($node)
		  ->wait_for_output(qr/waiting for a lock on public\.items, which process $long->{pid} is using/);

		is($node->messages_of("SET lock_timeout = '30s'; $WRITES"), '', 'the application is not queued');
		my $contents = $long->query_safe($CONTENTS);

		$long->query_safe('COMMIT');
		$long->quit;
		$migration->succeeds("the migration ends after the $kind");
		is_migrated($contents);
	};
}

my $SNAPSHOT = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';

sub wait_for_snapshot_of
{
	my ($migration, $session) = @_;
	return $migration->wait_for_output(qr/process $session->{pid}, which has an old snapshot/);
}

subtest 'old snapshots' => sub {
	create_tables(10);
	my $before = $node->sql($CONTENTS);
	my $old = session($SNAPSHOT);

	pause_at('^await');
	my $migration = wait_for_snapshot_of(Migration->start($node), $old);

	is($old->query_safe($CONTENTS), $before, 'one from before the copy is awaited');

	# This transaction cannot see the copy's rows, so its writes can only be logged.
	is(errors_of($old, 'DELETE FROM items WHERE place = 1; INSERT INTO items (place) VALUES (1); COMMIT'),
		'', 'it can reuse a unique value');
	$old->quit;
	wait_for_pause();

	my $contents = $node->sql($CONTENTS);
	my $younger = session($SNAPSHOT);

	resume();
	wait_until 'the migration has ended, or waits',
	  sub { !$migration->is_running || $migration->output =~ /process $younger->{pid},/ };
	is($younger->query_safe($CONTENTS), $contents, 'one from before those writes reached the copy finds them');
	$younger->quit;
	$migration->succeeds('the migration ends');
	is_migrated($contents);
};

subtest 'mirroring that keeps falling back on the log' => sub {
	create_tables(1200);
	my $migration = start_paused('^await');

	# The first row takes the place of one that has yet to move, which a mirror cannot do.
	my $reverse = sub { as_app($node, "UPDATE items SET place = $_[0] + 1 - place WHERE place <= $_[0]") };

	# After three retries a swap puts up with a short log, but not with a long one.
	for my $rows (2, 2, 2, 1200)
	{
		$reverse->($rows);
		go_on_to($_) for '^mirror', '^await';
	}
	$reverse->(2);
	my $contents = $node->sql($CONTENTS);

	resume();
	$migration->succeeds('the migration ends');
	is(steps_done('^mirror'), 5, 'it has caught up without locks each time but the last');
	is(steps_done($FIRST_BATCH), 1, 'the table was copied once');
	is_migrated($contents);
};

subtest 'a lagging replica' => sub {
	create_tables(1200);
	$node->sql('GRANT pg_read_all_stats TO app');
	my $contents = $node->sql($CONTENTS);
	my $standby = $node->copy('laggard', has_streaming => 1);

	$node->wait_for_catchup($standby);
	$standby->sql('SELECT pg_wal_replay_pause()');
	$standby->wait_for_sql("SELECT pg_get_wal_replay_pause_state() = 'paused'");
	$node->sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 2000000))");

	my $migration = Migration->start($node, '--max-lag=1')->wait_for_output(qr/waiting for replica "laggard"/);

	is(steps_done('^copy'), 0, 'nothing is copied meanwhile');
	$standby->sql('SELECT pg_wal_replay_resume()');
	$migration->succeeds('the migration ends once it has caught up');
	$node->wait_for_catchup($standby);
	is_migrated($contents, $standby);
	$standby->stop('immediate');
	$node->sql('REVOKE pg_read_all_stats FROM app');
};

# Each has what is done to the table, how many copies that makes, and a query for what must last.
my @changes = (
	[ 'TRUNCATE items CASCADE; INSERT INTO items (place) VALUES (3), (2), (1)', 2 ],
	[ 'DELETE FROM items WHERE id < 5; VACUUM FULL items', 2 ],
	[ 'ALTER TABLE items ADD COLUMN color integer DEFAULT 4', 2 ],
	[ 'ALTER TABLE items DROP COLUMN label', 2 ],
	[ 'ALTER TABLE items DISABLE TRIGGER USER; UPDATE items SET stock = 9; ALTER TABLE items ENABLE TRIGGER USER', 2 ],
	[ 'CREATE INDEX by_stock ON items (stock)', 2, "SELECT pg_get_indexdef('by_stock'::regclass)" ],
	[
		'GRANT SELECT, UPDATE (stock) ON items TO PUBLIC; CREATE VIEW stocked AS SELECT id FROM items WHERE stock > 1',
		1,
		"SELECT has_table_privilege('public', 'items', 'SELECT'), has_column_privilege('public', 'items', 'stock', 'UPDATE'),
			(SELECT sum(id) FROM stocked)"
	]);

for my $change (@changes)
{
	my ($sql, $copies, $query) = @$change;

	subtest "during a copy: $sql" => sub {
		create_tables(10);
		my $migration = start_paused($COPIED, '--keep-sequences');

		as_app($node, "$sql; $WRITES");
		my ($contents, $answer) = map { $node->sql($_) } $CONTENTS, $query // ();

		resume();
		$migration->succeeds('the migration ends');
		is(steps_done($FIRST_BATCH), $copies, "copies made: $copies");
		is($node->sql($query), $answer, 'the change has lasted') if $query;
		is_migrated($contents);
	};
}

subtest 'a column that is dropped while a step waits for the table' => sub {
	create_tables(10);
	my $migration = start_paused($COPIED, '--keep-sequences');

	as_app($node, $WRITES);
	my $dropper = session('BEGIN; ALTER TABLE items DROP COLUMN label');
	my $contents = $dropper->query_safe($CONTENTS);

	resume();
	$node->wait_for_sql("SELECT count(*) = 1 FROM pg_locks WHERE relation = 'items'::regclass AND NOT granted");
	$dropper->query_safe('COMMIT');
	$dropper->quit;
	like($migration->succeeds('the migration ends'), qr/its copy will begin again/, '... with a new copy');
	is_migrated($contents);
};

subtest 'a subscriber' => sub {
	create_tables(10);
	my $subscriber = IdgenNode->create('subscriber');

	$node->sql('CREATE PUBLICATION shop FOR TABLE items, parts; ALTER PUBLICATION shop OWNER TO app');
	as_app($node, 'ALTER TABLE parts REPLICA IDENTITY FULL');
	$subscriber->sql(
		"CREATE TABLE items (id bigint PRIMARY KEY, place integer, stock integer, label text);
		CREATE TABLE parts (item bigint);
		ALTER TABLE parts REPLICA IDENTITY FULL;
		CREATE SUBSCRIPTION shop CONNECTION '@{[ $node->connstr('postgres') =~ s/'/''/gr ]}' PUBLICATION shop");
	$subscriber->wait_for_subscription_sync($node, 'shop');

	my $migration = start_paused($COPIED);

	for my $next ('^await', $SWAPPED)
	{
		as_app($node, $WRITES);
		go_on_to($next);
	}
	as_app($node, $WRITES);
	resume();
	$migration->succeeds('the migration ends');
	as_app($node, $WRITES);
	$node->wait_for_catchup('shop');
	is($subscriber->sql($CONTENTS), $node->sql($CONTENTS), 'the subscriber has kept in step');
	is($subscriber->times_logged(qr/ERROR/), 0, '... without an error');
	$subscriber->sql('DROP SUBSCRIPTION shop');
	$subscriber->stop('immediate');
	$node->sql('DROP PUBLICATION shop');
};

subtest 'an open session' => sub {
	create_tables(10);
	my $session = session(
		q{
		CREATE FUNCTION add_part() RETURNS trigger LANGUAGE plpgsql AS $$
		DECLARE
			key items.id%TYPE := NEW.id;
		BEGIN
			INSERT INTO parts VALUES (key), (NEW.id);
			RETURN NULL;
		END $$;
		CREATE TRIGGER add_part AFTER INSERT ON items FOR EACH ROW EXECUTE FUNCTION add_part();
		CREATE FUNCTION add_item() RETURNS bigint LANGUAGE plpgsql AS $$
		DECLARE
			key items.id%TYPE;
			made items%ROWTYPE;
		BEGIN
			INSERT INTO items DEFAULT VALUES RETURNING id INTO key;
			SELECT * INTO STRICT made FROM items WHERE id = key;
			RETURN (SELECT sum(item) / 2 FROM parts WHERE item = made.id);
		END $$});
	my $add = sub { scalar $session->query('SELECT add_item()') };

	is($add->(), 11, 'works before');
	my $migration = start_paused('^await');

	is($add->(), 12, '... while writes are mirrored');
	go_on_to($SWAPPED);
	is($add->(), 13, '... after the swap');
	resume();
	$migration->succeeds('the migration ends');
	like($add->(), qr/^\d{15,}$/, 'the session works with Snowflakes');
	$session->quit;
};

done_testing();
