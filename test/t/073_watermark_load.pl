# Pollers follow a million rows whose writers commit, roll back, prepare and are
# killed, across a crash of the server. The writers' choices are seeded, by
# IDGEN_SEED if it is set.
use strict;
use warnings;

use Files;
use IdgenNode;
use Load;
use PostgreSQL::Test::Utils;
use Test::More;

my $SEED = $ENV{IDGEN_SEED} // 1;

my $node = IdgenNode->create('main',
	conf => "max_prepared_transactions = 20\nshared_buffers = 128MB\nmax_wal_size = 1GB\njit = off");

$node->sql(<<~'SQL');
	CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowflake_next());
	CREATE TABLE batches (poller text, after bigint, last bigint, count integer, digest integer, PRIMARY KEY (poller, last));
	CREATE FUNCTION place(poller text) RETURNS bigint STABLE
		RETURN (SELECT coalesce(max(last), 0) FROM batches b WHERE b.poller = place.poller);
	CREATE ROLE poller;
	GRANT SELECT ON outbox TO poller;
	GRANT SELECT, INSERT ON batches TO poller;
	SQL

# A poller notes each batch by a digest of its IDs, in the order that they came.
sub poller
{
	my ($name, $level, $condition) = @_;

	return "BEGIN ISOLATION LEVEL $level; SET LOCAL ROLE poller; SELECT place('$name') AS place \\gset
		INSERT INTO batches SELECT '$name', :place, ids[cardinality(ids)], cardinality(ids), hash_array(ids)
		FROM (SELECT ARRAY(SELECT id FROM outbox WHERE id > :place $condition ORDER BY id LIMIT 5000) OFFSET 0) batch (ids)
		WHERE ids <> '{}'; COMMIT";
}

my @LEVELS = ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');
my @POLLERS = (
	map({ poller($_, $_, 'AND id <= snowflake_watermark(:place)') } @LEVELS),
	poller('plain', 'READ COMMITTED', ''));

my $ROWS = 'INSERT INTO outbox SELECT FROM generate_series(1, :rows)';
my $PREPARE = "BEGIN; $ROWS; PREPARE TRANSACTION 'writer :client_id';\n\\sleep :pause us\n";
my %WEIGHTS = (
	"$ROWS;" => 30,
	'INSERT INTO outbox DEFAULT VALUES;' => 30,
	"BEGIN; $ROWS;\n\\sleep :pause us\nINSERT INTO outbox SELECT snowflake_batch(:rows); COMMIT;" => 10,
	"BEGIN; SAVEPOINT s; SELECT snowflake_next() AS id \\gset\nROLLBACK TO s; INSERT INTO outbox VALUES (:id); COMMIT;" => 10,
	"BEGIN; $ROWS; ROLLBACK;" => 5,
	"${PREPARE}COMMIT PREPARED 'writer :client_id';" => 10,
	"${PREPARE}ROLLBACK PREPARED 'writer :client_id';" => 5);

sub write_rows
{
	my ($seed) = @_;
	my @scripts;

	for my $sql (sort keys %WEIGHTS)
	{
		my $file = $node->basedir . '/writer' . @scripts;

		replace_file($file, "\\set rows random_exponential(1, 800, 5)\n\\set pause random(0, 3000)\n$sql\n");
		push @scripts, "--file=$file\@$WEIGHTS{$sql}";
	}
	return command_checks_all(
		[ qw(pgbench -n -c 16 -j 2 -t 380), "--random-seed=$seed", @scripts, $node->connstr('postgres') ],
		0, [qr/failed transactions: 0 /], [], "16 writers, with seed $seed");
}

sub wait_for_end
{
	my ($name) = @_;
	return $node->wait_for_sql("SELECT place('$name') = max(id) FROM outbox");
}

my $pollers = Load->start($node, clients => scalar @POLLERS, sql => \@POLLERS);
my $killed = Load->start($node, clients => 1,
	sql => ['BEGIN; INSERT INTO outbox SELECT FROM generate_series(1, 10); SELECT pg_terminate_backend(pg_backend_pid())']);

$pollers->wait_for_ids;
write_rows($SEED);

# The plain poller is sure to pass this row, however the others are scheduled.
$node->sql("BEGIN; INSERT INTO outbox DEFAULT VALUES; PREPARE TRANSACTION 'survivor'");
$node->kill_and_wait(everything => 1);
$node->start;
$node->sql('INSERT INTO outbox DEFAULT VALUES');
wait_for_end('plain');
$node->sql("COMMIT PREPARED 'survivor'");

write_rows($SEED + 1);
wait_for_end($_) for @LEVELS, 'plain';
is($killed->stop, 'lost', 'a writer has been killed again and again');
is($pollers->stop, 'lost', 'the pollers meet no error but the crash');

my $rows = $node->sql('SELECT count(*) FROM outbox');
cmp_ok($rows, '>=', 1_000_000, 'a million rows are committed');

# Returns the rows that a poller got, and its batches that are not all of the rows in their range, in order.
sub result_of
{
	my ($name) = @_;

	return split /\|/, $node->sql(
		"SELECT sum(count), count(*) FILTER (WHERE after <> previous OR
			digest <> hash_array(ARRAY(SELECT id FROM outbox WHERE id > after AND id <= last ORDER BY id)))
		 FROM (SELECT *, lag(last, 1, 0::bigint) OVER (ORDER BY last) AS previous FROM batches WHERE poller = '$name') b");
}

is_deeply([ result_of($_) ], [ $rows, 0 ], "at $_, each row comes once and in order") for @LEVELS;

my ($got, $wrong) = result_of('plain');
ok($got < $rows && $wrong > 0, 'without the watermark, rows are lost');
note 'lost ' . ($rows - $got) . " of $rows rows";

done_testing();
