# Runs the examples in docs/snowflakes.md, with a clock that can skip months.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::Local 'timegm';

my $node = IdgenNode->create('main', fake_clock => 1, conf => "timezone = 'Asia/Tokyo'");
my $PARTITIONS =
  "SELECT string_agg(relid::text, ' ' ORDER BY relid::text) FROM pg_partition_tree('logs') WHERE isleaf";

sub go_to
{
	my ($year, $month, $day, $hour) = @_;
	return $node->clock->set(timegm(0, 0, $hour // 0, $day, $month - 1, $year));
}

go_to(2030, 1, 31, 23);
is($node->sql(scalar examples('snowflakes', 'Ranges of time')), 1, 'a range finds the row');
like($node->sql(scalar examples('snowflakes', 'Shards')), qr/^\d+\|1$/, 'it has a shard');

my ($partitions, $retention) = examples('snowflakes', 'Monthly partitions');
my $LOG = 'INSERT INTO logs DEFAULT VALUES RETURNING tableoid::regclass';
$node->sql($partitions);
is($node->sql($PARTITIONS), 'logs_2030_01 logs_2030_02 logs_2030_03', 'three months are ready');
is($node->sql($LOG), 'logs_2030_01', 'a row goes to its month, in UTC');
like($node->sql("BEGIN; CALL roll_logs('2032-01-15'); $PARTITIONS; ROLLBACK"),
	qr/^logs_2030_01 .* logs_2032_03$/, 'making later months drops none');

go_to(2030, 2, 1);
is($node->sql("CALL roll_logs(); INSERT INTO readings DEFAULT VALUES; $LOG"),
	'logs_2030_02', 'and an hour later to the next');

go_to(2031, 1, 31, 23);
$node->sql('CALL roll_logs()');
like($node->sql($PARTITIONS), qr/^logs_2030_01/, 'a month is kept for a year');
go_to(2031, 2, 1);
$node->sql('CALL roll_logs()');
like($node->sql($PARTITIONS), qr/^logs_2030_02 .* logs_2031_04$/, 'and no longer');
is($node->sql('SELECT count(*) FROM logs'), 1, 'with its rows');

$node->sql("INSERT INTO readings VALUES (snowflake_floor(now() - interval '364 days'))");
go_to(2031, 2, 1, 12);
is($node->sql("$retention SELECT count(*) FROM readings"), 1, 'retention by DELETE');

my ($header, @rows) =
  map { [/(-?\d+)/g] } section('reference', 'The algorithm of shards') =~ /^(\| .*)/mg;
is(scalar @rows, 6, 'the manual has test values for shards');
for my $row (@rows)
{
	my ($id, @shards) = @$row;

	is($node->sql('SELECT ' . join ', ', map { "snowflake_shard($id, $_)" } @$header),
		join('|', @shards), "the shards of $id");
}

my $app = $node->create_tenant('app');
my $folder = PostgreSQL::Test::Utils::tempdir;

# The bytes of WAL that a command writes when the owner runs it beside the file.
sub wal_of
{
	my ($command) = @_;
	local @ENV{qw(PGHOST PGPORT PGUSER)} = ($node->host, $node->port, $app);

	$node->as_owner($app, 'TRUNCATE signups');
	my $start = $node->lsn('insert');
	system_or_bail('sh', '-c', "cd \"\$0\" && $command", $folder);
	return $node->sql("SELECT pg_current_wal_insert_lsn() - '$start'");
}

$node->as_owner($app, scalar examples('snowflakes', 'Snowflake IDs'));
append_to_file("$folder/signups.csv", join '', "name\n", map { "\"Ada, $_\"\n" } 1 .. 20_000);

my $with_default = wal_of(q{psql -d app -c "\copy signups (name) FROM 'signups.csv' CSV HEADER"});
cmp_ok(wal_of(scalar examples('snowflakes', 'Loading in bulk')),
	'<', 0.8 * $with_default, 'a load with its IDs in the data writes less WAL');
is($node->as_owner($app, "SELECT string_agg(name, ';' ORDER BY id) FROM signups"),
	join(';', map { "Ada, $_" } 1 .. 20_000), "and the IDs follow the file's order");

done_testing();
