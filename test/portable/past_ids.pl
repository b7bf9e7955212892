# IDs for the past in the portable edition: among other sessions, after faults, and beside the extension's.
use strict;
use warnings;

use IdgenNode;
use Portable;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = Portable->create('main', conf => 'max_prepared_transactions = 2');
my @LEVELS = ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');

# Its key makes any repeat an error.
my $GIVEN = 'CREATE TABLE given (id bigint PRIMARY KEY)';
$node->sql($GIVEN);

sub give
{
	my ($time, $count) = @_;
	return "INSERT INTO given SELECT snowflake_at('$time') FROM generate_series(1, $count);";
}

sub succeeds
{
	my ($server, $sql, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($server->try_sql($sql), '', $name);
}

# An allotment in another block, so that only the table knows of those before it.
my $ELSEWHERE = give('2025-01-01', 1);

$node->sql($ELSEWHERE);
like($node->try_sql("SELECT idgen_configure('js53')"), qr/layout differs/, 'a call commits the database to its layout');

my ($first, $second) = map { $node->background_psql('postgres') } 1, 2;

# One Perl process drives both sessions, so a wait for the other's commit would never end.
for my $level (@LEVELS)
{
	my $gives = give('2025-06-01', 40) . $ELSEWHERE;

	$_->query_safe("BEGIN ISOLATION LEVEL $level; SELECT 1") for $first, $second;
	$node->sql($gives);
	$_->query_safe($gives) for $first, $second, $first, $second;
	$_->query_safe('COMMIT') for $first, $second;
}
is($node->sql("SELECT count(*) FROM given WHERE snowflake_time(id) = '2025-06-01'"),
	600, 'at each isolation level, transactions that take turns neither wait nor fail');

$node->sql("BEGIN; ${\ give('2025-07-01', 30)} $ELSEWHERE PREPARE TRANSACTION 'open'");
$node->sql(give('2025-08-01', 30) . $ELSEWHERE);
$node->clients_run('clients at all levels, with savepoints', 6, <<"SQL");
\\set level :client_id % 3
\\if :level = 0
BEGIN ISOLATION LEVEL $LEVELS[0];
\\elif :level = 1
BEGIN ISOLATION LEVEL $LEVELS[1];
\\else
BEGIN ISOLATION LEVEL $LEVELS[2];
\\endif
${\ give('2025-07-01', 50)}
SAVEPOINT undone;
${\ give('2025-07-01', 20)}
ROLLBACK TO undone;
${\ give('2025-07-01', 10)}
$ELSEWHERE
COMMIT;
SQL
$_->quit for $first, $second;

$node->crash_and_start;
succeeds($node, give('2025-08-01', 30) . give('2025-07-01', 30), 'after a crash');
$node->sql("COMMIT PREPARED 'open'");
is($node->sql("SELECT count(*) FROM given WHERE snowflake_time(id) BETWEEN '2025-07-01' AND '2025-07-02'"),
	30 + 8 * 6 * 60 + 30, 'a prepared transaction has kept its IDs through all that');

my $AT = "SELECT snowflake_at('2025-09-01')";
isnt($node->sql("BEGIN; $AT; ROLLBACK"), $node->sql($AT), 'a retry after a rollback gets another ID');
my ($undone, $next) = split /\n/,
  $node->sql("BEGIN; ${\ give('2025-09-01', 100)} SAVEPOINT s; $AT; ROLLBACK TO s; $AT; COMMIT");
isnt($undone, $next, 'so does one after a savepoint, in a transaction that owns numbers');

$node->sql('CREATE ROLE visitor; GRANT visitor TO app; GRANT ALL ON given TO visitor');
succeeds($node, 'SET ROLE visitor;' . give('2025-06-01', 5), 'any role can call');
like($node->try_sql("SET ROLE visitor; $_"), qr/permission denied/, "but not: $_")
  for 'INSERT INTO idgen_catalog.past_ids VALUES (1, 1)', "SELECT setval('idgen_catalog.past_seal', 1)",
  'SELECT idgen_catalog.try_to_allot(idgen_catalog.current_layout(), 1, 200, 1, false)';

# After 100 ties a transaction owns some numbers that it has yet to give.
my $KEEP = "SELECT current_setting('idgen_catalog.past_caller') AS kept \\gset\n";
my $SET_AGAIN = "SET LOCAL idgen_catalog.past_caller = :'kept';";
my $TIES = give('2025-10-01', 100);
my $ALLOTMENTS = 'SELECT count(*) FROM idgen_catalog.past_ids';
is($node->messages_of("SET ROLE visitor; BEGIN; $TIES $KEEP $TIES $SET_AGAIN $TIES COMMIT"),
	'', 'an old value of the setting repeats no ID');
is( $node->sql(
		"SET ROLE visitor; BEGIN; $ALLOTMENTS \\gset
		SAVEPOINT s; ${\ give('2025-11-01', 100)} $KEEP ROLLBACK TO s; $SET_AGAIN ${\ give('2025-11-01', 1)}
		SELECT ($ALLOTMENTS) - :count; COMMIT"),
	1, 'nor does it bring back allotments that were undone');

is( $node->sql(
		"$ALLOTMENTS \\gset
		INSERT INTO given SELECT snowflake_at(timestamptz '2025-12-01' + n / 3 * interval '1 s')
		FROM generate_series(0, 2999) n;
		SELECT ($ALLOTMENTS) - :count"),
	3, 'an ordered import has a row for each number, whatever the number of ticks');

my ($dump) = run_command([ 'pg_dump', '--no-privileges', $node->connstr('postgres') ]);
$node->sql('CREATE DATABASE restored');
$node->sql($dump, 'restored');
is($node->messages_of("BEGIN ISOLATION LEVEL $_;" . give('2025-06-01', 30) . "$ELSEWHERE COMMIT", 'restored'),
	'', "a restored dump, $_")
  for @LEVELS;

$node->sql('SELECT idgen_configure(machine_id => 1023)');
like($node->try_sql($AT), qr/while this server has machine ID 1023/, 'the generator has the reserved machine ID');
$node->sql('SELECT idgen_configure(machine_id => -1)');

# The editions pass the counters and the IDs back and forth.
my $extension = IdgenNode->create('extension');

sub hand_over
{
	my ($from, $to) = @_;
	my ($counters, $ids) = map { $from->sql("COPY $_ TO STDOUT") } 'idgen_catalog.past_ids (first_id, used)', 'given';

	return $to->sql("TRUNCATE given; COPY given FROM STDIN;\n$ids\n\\.\n"
		  . "COPY idgen_catalog.past_ids (first_id, used) FROM STDIN;\n$counters\n$counters\n\\.\n");
}

$extension->sql($GIVEN);
for my $layout ('default', 'sonyflake', 'js53', 'time=41 machine=10 sequence=2', 'time=41 machine=10 sequence=0')
{
	my $run = "INSERT INTO given SELECT snowflake_at(timestamptz '2025-03-01' + (n / 40) ^ 9 * interval '1 ms')
		FROM generate_series(0, 439) n";
	my $ALL = 'SELECT array_agg(id ORDER BY id) FROM given';

	$extension->configure(layout => $layout);
	$extension->sql('SELECT idgen_accept_layout()');
	$node->sql("SELECT idgen_accept_layout('$layout')");
	$_->sql("SET client_min_messages = error; TRUNCATE given, idgen_catalog.past_ids; SET TimeZone = 'UTC'; $run")
	  for $node, $extension;
	is($node->sql($ALL), $extension->sql($ALL), "$layout: both editions give the same IDs");

	hand_over($node, $extension);
	succeeds($extension, $run, "$layout: the extension goes on from the portable edition's counters");
	hand_over($extension, $node);
	succeeds($node, "BEGIN ISOLATION LEVEL SERIALIZABLE; $run; COMMIT", "$layout: and the other way");
}

# The layout now has one ID for each tick.
is( $node->sql(
		'SELECT count(DISTINCT id), bool_and(snowflake_time(id) <= seen)
		FROM (SELECT snowflake_at(now()), clock_timestamp() FROM generate_series(1, 100)) drawn (id, seen)'),
	'100|t', 'a spill waits for the clock');

$node->sql("CREATE TABLE t (id bigint DEFAULT snowflake_next('twitter'), at date)");
like($node->try_sql("SELECT idgen_backfill('t', 'id', 'at')"),
	qr/layout differs/, 'a default that names another layout');

$node->sql("SELECT idgen_lease_acquire('other', idgen_catalog.configured_layout(), '1 min', machine_id => 1023)");
is(scalar(() = $node->messages_of("$AT; $AT") =~ /WARNING: .* machine ID 1023 has been used by "other"/g),
	1, 'one warning of a lease on the reserved machine ID');

$node->sql('CREATE DATABASE late');
my $early = $node->background_psql('late', on_error_stop => 0);
$early->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$node->install('late');
like($early->query("$AT;\n\\echo :LAST_ERROR_SQLSTATE"),
	qr/40001/, 'a snapshot that would hide the counters of a move');
$early->quit;

done_testing();
