# idgen_backfill() under other layouts, among other sessions, and its memory.
use strict;
use warnings;

use IdgenNode;
use Test::More;

my $node = IdgenNode->create('main');
my $BACKFILL = "SELECT idgen_backfill('t', 'id', 'at')";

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
	"300\n300\n600|65535|00:00:00.02",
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

make_rows(10, '2025-06-01');
$app->query_safe("BEGIN; $BACKFILL");
$node->sql('INSERT INTO t SELECT * FROM t');
$finish = $node->blocked_sql($BACKFILL);
$app->query_safe('COMMIT');
is($finish->(), 10, 'two backfills take turns');
is($node->sql('SELECT count(DISTINCT id) FROM t'), 20, 'and share no ID');

# The taken IDs are those of the family that the table has after the wait.
$node->sql(
	'CREATE TABLE family (LIKE t) PARTITION BY LIST (n);
	CREATE TABLE sibling PARTITION OF family FOR VALUES IN (0)');
for my $change ('ATTACH PARTITION t DEFAULT', 'DETACH PARTITION t')
{
	$node->sql(
		"INSERT INTO sibling SELECT max(id) + 65536, NULL, 0 FROM t;
		INSERT INTO t VALUES (NULL, '2025-06-01', 1)");
	is($node->after_commit_of("ALTER TABLE family $change", $BACKFILL), 1, "a backfill waits for $change");
	is( $node->sql(
			'SELECT count(DISTINCT id) = count(*) FROM '
			  . ($change =~ /^ATTACH/ ? 'family' : 't')),
		't',
		'and repeats no ID');
}
$app->quit;

# The rows alone would take 7 MB.
make_rows(300_000, '2025-06-01');
$node->sql(
	q{CREATE TABLE samples (n int, bytes numeric);
	CREATE FUNCTION sample() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN INSERT INTO samples SELECT NEW.n, sum(total_bytes) FROM pg_backend_memory_contexts; RETURN NULL; END';
	CREATE TRIGGER sample AFTER UPDATE ON t FOR EACH ROW WHEN (NEW.n % 50000 = 0) EXECUTE FUNCTION sample()}
);
is( $node->sql(
		"SET maintenance_work_mem = '1MB'; $BACKFILL;
		SELECT count(*), max(bytes) < 6e6, max(bytes) - max(bytes) FILTER (WHERE n <= 100000) < 2e5 FROM samples"),
	"300000\n6|t|t",
	'memory is small, and does not grow');

make_rows(1, '2025-06-01');
$node->configure(machine_id => 65535);
$node->next_id;
$node->fails($BACKFILL, '55000', qr/has machine ID 65535/, 'a pin on the reserved machine ID');
$node->configure(machine_id => 1);
like($node->messages_of($BACKFILL),
	qr/WARNING: .* machine ID 65535 has been used by "[-0-9a-f]{50}"/, 'an earlier one');
is($node->sql('SELECT count(id) FROM t'), 1, 'which is no refusal');

SKIP:
{
	skip 'old_snapshot_threshold went with PostgreSQL 17', 2 if $node->pg_version >= 17;
	my $LOCKED = "SELECT count(*) FROM t WHERE xmax <> '0'";

	$node->sql(
		"CREATE TABLE seen (locked bigint);
		CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS
			\$\$BEGIN INSERT INTO seen $LOCKED; RETURN NULL; END\$\$");
	for my $case ([ -1, 0, 'locks no row ahead' ], [ 60, 3, 'locks its rows, whose places could be reused' ])
	{
		my ($threshold, $locked, $name) = @$case;

		$node->append_conf('postgresql.conf', "old_snapshot_threshold = $threshold");
		$node->restart;
		make_rows(3, '2025-06-01');
		is( $node->sql(
				"TRUNCATE seen; CREATE TRIGGER look BEFORE UPDATE ON t EXECUTE FUNCTION look();
				SET client_min_messages = error; $BACKFILL; TABLE seen"),
			"3\n$locked", "with old_snapshot_threshold = $threshold, it $name");
	}
}

done_testing();
