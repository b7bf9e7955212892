# pg_idgen migrate beside an application that never stops, and killed again and
# again at points that IDGEN_SEED chooses.
use strict;
use warnings;

use Files;
use IdgenNode;
use Migration;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes 'sleep';
use Wait;

my $SEED = $ENV{IDGEN_SEED} // 1;
my $MOST_KILLS = 12;
my $WRITERS = 4;
my @TABLES = qw(accounts orders notes events_open events_closed);

my $node = IdgenNode->create('live');

create_app($node);

# The application's trigger keeps the ledger: each version of a row counts +1
# when it comes, and -1 when it goes. An account's balance is the sum of its
# orders. Each writer has 20 seats of its own, so they cannot deadlock.
as_app(
	$node, q{
	CREATE TABLE accounts (id serial PRIMARY KEY, seat integer NOT NULL UNIQUE, balance integer NOT NULL);
	CREATE TABLE orders (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		account_id integer NOT NULL REFERENCES accounts ON DELETE CASCADE, amount integer NOT NULL, padding text)
		WITH (fillfactor = 10);
	CREATE INDEX ON orders (account_id);
	CREATE TABLE notes (order_id integer REFERENCES orders ON DELETE CASCADE, edits integer);
	CREATE TABLE events (id serial, is_open boolean, account_id integer REFERENCES accounts ON DELETE CASCADE,
		PRIMARY KEY (id, is_open)) PARTITION BY LIST (is_open);
	CREATE TABLE events_open PARTITION OF events FOR VALUES IN (true);
	CREATE TABLE events_closed PARTITION OF events FOR VALUES IN (false);
	CREATE VIEW seated_orders AS
		SELECT seat, o.id, amount FROM accounts a JOIN orders o ON account_id = a.id;

	CREATE TABLE ledger (source name, version text, sign integer, writer text DEFAULT current_setting('application_name'));
	CREATE FUNCTION keep_ledger() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO public.ledger SELECT TG_TABLE_NAME, OLD::text, -1 WHERE TG_OP <> 'INSERT';
		INSERT INTO public.ledger SELECT TG_TABLE_NAME, NEW::text, 1 WHERE TG_OP <> 'DELETE';
		RETURN NULL;
	END $$;
	} . join('',
		map { "CREATE TRIGGER keep_ledger AFTER INSERT OR UPDATE OR DELETE ON $_ FOR EACH ROW EXECUTE FUNCTION keep_ledger();" }
		  qw(accounts orders notes events))
	  . qq{
	SET application_name = setup;
	INSERT INTO accounts (seat, balance) SELECT seat, 20 FROM generate_series(0, 20 * $WRITERS - 1) seat;

	-- With a page for each row, the table takes more than one batch.
	INSERT INTO orders (account_id, amount, padding) SELECT id, 1, repeat('x', 400) FROM generate_series(1, 20), accounts;
	INSERT INTO notes SELECT id, 0 FROM orders, generate_series(1, 2) WHERE id % 10 = 0;
	INSERT INTO events (is_open, account_id) SELECT id % 2 = 0, id FROM accounts;
	ANALYZE accounts, orders, notes, events});

$node->sql(
	q{
	CREATE SCHEMA watcher;
	CREATE TABLE watcher.copies (name text);
	CREATE FUNCTION watcher.note() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
	BEGIN
		INSERT INTO watcher.copies SELECT object_identity FROM pg_event_trigger_ddl_commands()
		WHERE command_tag = 'CREATE TABLE' AND object_identity ~ '^public.idgen_\w+_log$';
	END $$;
	CREATE EVENT TRIGGER note ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION watcher.note();
	GRANT SET ON PARAMETER log_statement TO app});

my %writes = (
	parents_first => q{
		UPDATE accounts SET balance = balance + 5 WHERE seat = :seat RETURNING id AS account \gset
		INSERT INTO orders (account_id, amount) VALUES (:account, 5) RETURNING id AS made \gset
		INSERT INTO notes VALUES (:made, 0), (:made, 0);
		INSERT INTO events (is_open, account_id) VALUES (true, :account);},
	children_first => q{
		UPDATE events SET is_open = NOT is_open WHERE account_id = (SELECT id FROM accounts WHERE seat = :seat);
		UPDATE notes SET edits = edits + 1 WHERE order_id IN (SELECT id FROM seated_orders WHERE seat = :seat);
		WITH changed AS (
			UPDATE orders SET amount = amount + 1 WHERE id = (SELECT max(id) FROM seated_orders WHERE seat = :seat)
			RETURNING true)
		SELECT count(*) AS added FROM changed \gset
		UPDATE accounts SET balance = balance + :added WHERE seat = :seat;},
	swap_seats => q{
		UPDATE accounts SET seat = -1 - seat WHERE seat = :seat;
		UPDATE accounts SET seat = :seat WHERE seat = :seat # 1;
		UPDATE accounts SET seat = :seat # 1 WHERE seat = -1 - :seat;},
	reuse_seat => q{
		DELETE FROM accounts WHERE seat = :seat RETURNING id \gset
		INSERT INTO accounts (seat, balance) VALUES (:seat, 0);});

# Returns a function that stops the clients, and tests that none has met an error.
sub start_clients
{
	my ($name, $clients, $rate, %scripts) = @_;
	my $log = $node->basedir . "/$name.log";
	my @files;

	for my $script (sort keys %scripts)
	{
		push @files, $node->basedir . "/$script.sql";
		replace_file($files[-1], $scripts{$script});
	}
	my $run = IPC::Run::start(
		[
			qw(pgbench -n -T 3600 -c), $clients, '-R', $rate, "--random-seed=$SEED",
			map({ ('-f', $_) } @files), app_connstr($node) . " application_name=$name"
		],
		'<' => '/dev/null',
		'>&' => $log);

	# A transaction shows that pgbench has set its alarm, which ends it in good order.
	$node->wait_for_sql("SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = '$name' AND query <> ''");
	return sub {
		$run->signal('ALRM');
		ok($run->finish, "no $name has met an error") or diag slurp_file($log);
		like(slurp_file($log), qr/processed: [1-9].*failed transactions: 0 /s, '... or a deadlock');
	};
}

my $schema = schema_of($node);
my $stop_writers = start_clients(
	'writer', $WRITERS, 50,
	map {
		$_ => qq{
		\\set seat 20 * :client_id + random(0, 19)
		BEGIN; $writes{$_}
		\\if random(1, 5) = 1
			ROLLBACK;
		\\else
			COMMIT;
		\\endif
		}
	} keys %writes);

# It takes its snapshot well before its first lock, so that swaps come between the two.
my $stop_reader = start_clients(
	'reader', 1, 1000,
	check => qq{
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		SELECT pg_sleep(0.2);
		SELECT 1 / (count(*) = 20 * $WRITERS AND sum(balance) = (SELECT sum(amount) FROM orders))::integer FROM accounts;
		COMMIT;});

# The server's log tells how many steps a run has begun. A step goes on for a
# while without its program, so every other kill also ends the session.
srand $SEED;
my $kills = 0;
my $migration;

while (1)
{
	local $ENV{PGOPTIONS} = '-c log_statement=all';
	my ($offset, $steps, $delay) = (-s $node->logfile, 1 + int rand 10, rand 0.03);

	$migration = Migration->start($node);
	last if $kills == $MOST_KILLS;
	wait_until "the migration has begun $steps steps", sub {
		!$migration->is_running
		  || $steps <= (() = slurp_file($node->logfile, $offset) =~ /statement: SELECT \* FROM pg_temp\.advance/g);
	};
	sleep $delay;
	last if $migration->kill9->status != 128 + 9;
	$node->sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'migration'")
	  if ++$kills % 2;
	$node->wait_for_sql("SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'migration'");
}
$migration->succeeds("the migration ends, after $kills kills with seed $SEED");
cmp_ok($kills, '>', 1, 'it was killed');

$node->wait_for_sql("SELECT max(id) > 2 ^ 32 FROM $_") for qw(accounts orders events);
pass('new keys are Snowflakes');
$stop_writers->();
$stop_reader->();

is( $node->sql(
		"SELECT version, sum(sign) FROM (
			SELECT version, sign FROM ledger WHERE source = '$_' UNION ALL SELECT t::text, -1 FROM $_ t) versions
		GROUP BY version HAVING sum(sign) <> 0 LIMIT 5"),
	'', "$_ equals the ledger") for @TABLES;
is($node->sql('SELECT DISTINCT writer FROM ledger ORDER BY 1'),
	"setup\nwriter", 'the trigger has fired only for the application');
is($node->sql('SELECT count(*), count(DISTINCT name) FROM watcher.copies'),
	@TABLES . '|' . @TABLES, 'each table was copied once');
is(traces($node), '', 'no trace is left');

my $FOREIGN_KEYS = qr/^ +ADD CONSTRAINT .* FOREIGN KEY .*/m;

is_deeply([ schema_of($node) =~ /$FOREIGN_KEYS/g ], [ $schema =~ /$FOREIGN_KEYS/g ], 'the foreign keys are as before');
is($node->sql("SELECT count(*), bool_and(convalidated) FROM pg_constraint WHERE contype = 'f'"), '5|t', '... and valid');

done_testing();
