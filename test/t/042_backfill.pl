# IDs for the past under other layouts, among other sessions, and after faults.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');
my $BACKFILL = "SELECT idgen_backfill('t', 'id', 'at')";
my $IN_BATCHES = "CALL idgen_backfill_in_batches('t', 'id', 'at', 100)";

sub make_rows
{
	my ($count, $time) = @_;

	return $node->sql(
		"DROP TABLE IF EXISTS t; CREATE TABLE t AS
		SELECT NULL::bigint AS id, timestamptz '$time' AS at, generate_series(1, $count) AS n");
}

make_rows(3, '2019-03-04 05:06:07.891+00');
my $epoch = $node->fails($BACKFILL, '22008', qr/before the epoch \S+ in 3/, 'old rows')
  ->advises(qr/no later than (\S+)\.$/);
$node->configure(layout => "epoch=$epoch");
is($node->sql($BACKFILL), 3, 'the hint works, with no consent');
$node->configure(layout => 'sonyflake');
$node->fails($BACKFILL, '55000', qr/layout differs/, 'a backfill counts as issuing IDs');
$node->sql('SELECT idgen_accept_layout()');

# Its sequence lies above the machine ID.
make_rows(300, '2025-06-01 00:00+00');
is( $node->sql(
		"$BACKFILL; INSERT INTO t (at) SELECT at FROM t; $BACKFILL;
		SELECT count(DISTINCT id), min(machine_id), max(created_at - at) FROM t, snowflake_decode(id)"
	),
	"300\n300\n600|65535|00:00:00.03",
	'ties in another layout');

my $app = $node->background_psql('postgres');

# Old releases follow a changed row without testing its ctid again.
make_rows(5000, '2025-06-01');
$app->query_safe(
	"BEGIN; UPDATE t SET at = '2025-07-01' WHERE n = 2500; UPDATE t SET id = 1 WHERE n = 2501;
	DELETE FROM t WHERE n = 2502");
my $finish = $node->blocked_sql($BACKFILL);
is($node->sql("INSERT INTO t VALUES (2) RETURNING id"), 2, 'inserts go on');
$app->query_safe('COMMIT');
is($finish->(), 4998, 'rows that others have filled or deleted are left alone');
is( $node->sql(
		'SELECT count(DISTINCT id), count(*) FROM t;
		SELECT snowflake_time(id) = at FROM t WHERE n = 2500'),
	"5000|5000\nt",
	'a row that was changed meanwhile gets an ID for its new time');

# The application has one row and then wants another, which the backfill has passed.
make_rows(1000, '2025-06-01');
$node->sql('CREATE UNIQUE INDEX ON t (id)');
$app->query_safe("BEGIN; SELECT FROM t WHERE n = 550 FOR KEY SHARE; UPDATE t SET at = '2025-07-01' WHERE n = 560");
$finish = $node->blocked_sql($IN_BATCHES, "wait_event = 'PgSleep'");
is($node->sql('SELECT count(id) FROM t'), 998, 'batches commit all but the locked rows');
is( $node->sql(
		'SELECT sum(used) AS used FROM idgen_catalog.past_ids \gset
		SELECT FROM pg_sleep(0.3); SELECT sum(used) - :used FROM idgen_catalog.past_ids'),
	0, 'they use up no IDs while they wait');
$app->query_safe('SELECT FROM t WHERE n = 540 FOR UPDATE NOWAIT; COMMIT');
is($finish->(), 1000, 'and get those when they are free');
is($node->sql('SELECT snowflake_time(id) = at FROM t WHERE n = 560'), 't', 'with the time that they have then');

for my $when ('NOT DEFERRABLE', 'INITIALLY DEFERRED')
{
	make_rows(200, '2025-06-01');
	$node->sql(
		"CREATE TABLE IF NOT EXISTS total AS SELECT 0 AS n;
		CREATE OR REPLACE FUNCTION add() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN UPDATE total SET n = n + 1; RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER add AFTER UPDATE OF id ON t $when FOR EACH ROW WHEN (NEW.n = 1)
			EXECUTE FUNCTION add()");
	$app->query_safe('BEGIN; UPDATE total SET n = 0');
	$finish = $node->blocked_sql($IN_BATCHES, "wait_event = 'PgSleep'");
	$app->query_safe('UPDATE t SET at = at WHERE n = 1; COMMIT');
	is($finish->() . '|' . $node->sql('TABLE total'), '200|1', "a batch gives way if its trigger must wait: $when");
}

make_rows(20_000, '2025-05-01');
$node->sql('CREATE INDEX ON t (n)');
$app->query_safe('BEGIN; SELECT FROM t WHERE n = 20000 FOR UPDATE');
$finish = $node->blocked_sql($IN_BATCHES, "state = 'active'");
$node->clients_run(
	'transactions of two rows beside the batches', 100, '
	\set low random(1, 10000)
	\set high random(10001, 19999)
	BEGIN; UPDATE t SET at = at WHERE n = :high; UPDATE t SET at = at WHERE n = :low; COMMIT;');
$app->query_safe('COMMIT');
is($finish->(), 20_000, 'which fill every row');

# The primary key fails any statement that repeats an ID.
my $DRAW = "SELECT snowflake_at(timestamptz '2025-02-01' + n % 3 * interval '1 hour') FROM generate_series(1, 300) n";
my $GIVE = "INSERT INTO given $DRAW";

sub gives_new_ids
{
	my ($server, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($server->messages_of($GIVE, $database), '', "new IDs $name");
}

sub keep
{
	my ($ids) = @_;
	return $node->sql('INSERT INTO given VALUES ' . join ', ', map { "($_)" } split /\n/, $ids);
}

$node->sql('CREATE TABLE given (id bigint PRIMARY KEY)');
$node->clients_run('many sessions with the same times', 5, $GIVE);

for my $level ('REPEATABLE READ', 'SERIALIZABLE')
{
	$app->query_safe("BEGIN ISOLATION LEVEL $level");
	my $ids = $app->query_safe($DRAW);

	gives_new_ids($node, "while a $level transaction that has drawn some is open");
	$ids .= "\n" . $app->query_safe($DRAW);
	$app->query_safe('ROLLBACK');
	keep($ids);
	gives_new_ids($node, 'after its rollback');
}

$app->query_safe('BEGIN; UPDATE idgen_catalog.past_ids SET used = used');
gives_new_ids($node, 'while an UPDATE of the record is open');
$app->query_safe('COMMIT');
gives_new_ids($node, 'after its commit');
$app->quit;

# An expression in PL/pgSQL keeps its numbers until the transaction ends.
$node->create_tenant('emptied');
is( $node->sql(
		q{CREATE FUNCTION draw(at timestamptz) RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN snowflake_at(at); END';
		BEGIN; SELECT draw('2025-02-01') \gset
		TRUNCATE idgen_catalog.past_ids; SELECT draw('2025-02-02') \gset
		COMMIT; SELECT snowflake_at('2025-02-02') <> :draw}, 'emptied'),
	't', 'IDs that are drawn after a TRUNCATE of the record are on record');

$node->sql(
	q{CREATE FUNCTION mislabelled() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE AS
		$$BEGIN RETURN snowflake_at('2025-02-01'); END$$});
like(
	$node->messages_of(
		'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
		BEGIN; SELECT txid_current(); SELECT count(mislabelled()) FROM given'),
	qr/25000: cannot execute snowflake_at\(\) during a parallel operation/,
	'a parallel query is refused');

$node->sql($_) for map { "$_ idgen_catalog.past_ids" } 'VACUUM FULL', 'REINDEX TABLE CONCURRENTLY';
gives_new_ids($node, 'after VACUUM FULL and REINDEX');

$node->create_tenant('tenant');
my ($dump) = run_command([ qw(pg_dump -O -t given -t idgen_catalog.past_ids), $node->connstr('postgres') ]);
$node->as_owner('tenant', "SELECT snowflake_at('2025-02-01'); $dump");
gives_new_ids($node, "after an owner's restore into a database that is in use", 'tenant') for 1 .. 2;

my $standby = $node->copy('standby', has_streaming => 1);

# Replay does not restore a row's command ID, which the check must not take for damage.
$node->sql(
	"SET wal_consistency_checking = 'all'; BEGIN; CREATE TABLE earlier_command ();
	SELECT snowflake_at(make_date(year, 1, 1)) FROM unnest('{2022, 2023, 2023}'::int[]) year; COMMIT");
my $before_crash = $node->sql($DRAW);
$node->crash_and_start;
keep($before_crash);
gives_new_ids($node, 'after a crash that followed a bare SELECT');
$node->wait_for_catchup($standby);
$standby->fails($DRAW, '25006', qr/read-only/, 'a standby');
$standby->promote;
gives_new_ids($standby, 'after a failover');
$standby->sql('ALTER TABLE idgen_catalog.past_ids ADD tenant text');
gives_new_ids($standby, 'with a column added to the record');
$standby->sql('ALTER TABLE idgen_catalog.past_ids ALTER used TYPE integer');
$standby->fails($DRAW, '55000', qr/"past_ids" is missing or has been altered/, 'an altered table');
$standby->stop;

# The rows alone would take 3 MB, and the session has about 6 MB of caches.
make_rows(100_000, '2025-06-01');
$node->sql(
	q{CREATE TABLE samples (n int, bytes numeric);
	CREATE FUNCTION sample() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN INSERT INTO samples SELECT NEW.n, sum(total_bytes) FROM pg_backend_memory_contexts; RETURN NULL; END';
	CREATE TRIGGER sample AFTER UPDATE ON t FOR EACH ROW WHEN (NEW.n % 20000 = 0) EXECUTE FUNCTION sample()}
);
is( $node->sql(
		"SET work_mem = '256kB'; $BACKFILL;
		SELECT count(*), max(bytes) < 7e6, max(bytes) - max(bytes) FILTER (WHERE n <= 40000) < 2e5 FROM samples"),
	"100000\n5|t|t",
	'memory is small, and does not grow');

make_rows(1, '2025-06-01');
$node->configure(machine_id => 65535);
$node->next_id;
$node->fails($BACKFILL, '55000', qr/has machine ID 65535/, 'a pin on the reserved machine ID');
$node->configure(machine_id => 1);
like($node->messages_of($BACKFILL),
	qr/WARNING: .* machine ID 65535 has been used by "[-0-9a-f]{50}"/, 'an earlier one');
is($node->sql('SELECT count(id) FROM t'), 1, 'which is no refusal');

# With one ID in a tick, these can only come as fast as the clock.
$node->configure(layout => 'tick=10ms sequence=0');
$node->sql('SELECT idgen_accept_layout()');
is( $node->sql(
		'SELECT count(DISTINCT id), bool_and(snowflake_time(id) <= drawn_at)
		FROM (SELECT snowflake_at(now()), clock_timestamp() FROM generate_series(1, 20)) t(id, drawn_at)'),
	'20|t', 'a spill does not pass the present');

done_testing();
