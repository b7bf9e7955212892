# The manual's examples of queries that need other software.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::Local 'timegm';

my $node = IdgenNode->create('main', fake_clock => 1, conf => "timezone = 'UTC'");

my $cases = $node->sql(
	'SELECT id, shards, snowflake_shard(id, shards)
	FROM generate_series(1, 5000) n, hashint8extended(n, 0) id, CAST(2 ^ (n / 162.0) AS integer) shards');
my $checker = examples('reference', 'The algorithm of shards') . <<'END';
import sys
cases = [[int(field) for field in line.split('|')] for line in sys.stdin]
print(sum(snowflake_shard(id, shards) == shard for id, shards, shard in cases))
END
IPC::Run::run([ '/usr/bin/python3', '-c', $checker ], \$cases, \my $agreed);
is($agreed, "5000\n", 'the Python in the manual routes as the server does');

sub as_owner
{
	my ($sql) = @_;
	return $node->sql("SET SESSION AUTHORIZATION app; $sql");
}

# The start of a month, counted from January 2030, and some seconds.
sub go_to_month
{
	my ($month, $seconds) = @_;
	return $node->clock->set(timegm(0, 0, 0, 1, $month % 12, 2030 + int($month / 12)) + $seconds);
}

sub partition_for_month
{
	my ($month) = @_;
	return sprintf 'visits_p%d%02d01', 2030 + int($month / 12), 1 + $month % 12;
}

sub partitions_of_visits
{
	return as_owner("SELECT string_agg(partition_tablename, ' ') FROM partman.show_partitions('public.visits')");
}

sub partitions_read_by
{
	my ($query) = @_;
	return as_owner("EXPLAIN $query") =~ / on (\w+_(?:p\d+|default)) /g;
}

sub test_calendar_months
{
	my ($table, $query) = @_;
	my $insert = 'INSERT INTO visits DEFAULT VALUES RETURNING tableoid::regclass';
	my @landed;

	go_to_month(0, 86400);
	as_owner($table);

	# An hour before and after each month begins, for more months than are kept.
	for my $month (1 .. 15)
	{
		for my $seconds (-3600, 3600)
		{
			go_to_month($month, $seconds);
			push @landed, as_owner($insert);
		}
		as_owner('SELECT partman.run_maintenance()');
	}
	is_deeply(\@landed, [ map { partition_for_month($_) } map { ($_ - 1, $_) } 1 .. 15 ], 'rows go to their months');
	is(partitions_of_visits(), join(' ', map { partition_for_month($_) } 3 .. 19),
		'a year is kept, and four months are ready');
	is(as_owner("SELECT to_regclass('${\ partition_for_month(2)}')"), '', 'older months are dropped');

	is(as_owner($query), 2, 'a range of time finds its rows');
	is_deeply([ partitions_read_by($query) ], [ map { partition_for_month($_) } 14, 15 ], 'and reads only its months');

	go_to_month(16, 3600);
	as_owner('SELECT partman.run_maintenance()');
	is(partitions_of_visits(), join(' ', map { partition_for_month($_) } 4 .. 20), 'months roll on with no new rows');

	# If this changes, the manual can do without Base32.
	like(
		$node->try_sql(
			q{CREATE TABLE numbers (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
			SELECT partman.create_parent('public.numbers', 'id', '1 month',
				p_time_encoder => 'public.snowflake_floor', p_time_decoder => 'public.snowflake_time')}),
		qr{can only be used with text/uuid},
		'pg_partman takes no encoder for a bigint');
	return;
}

sub test_fixed_spans
{
	my ($table) = @_;

	go_to_month(17, 0);
	as_owner($table);

	# Once in each span, for more spans than are kept.
	for my $span (0 .. 15)
	{
		go_to_month(17, 3600 + $span * 30 * 86400);
		as_owner("INSERT INTO metrics DEFAULT VALUES; SELECT partman.run_maintenance('public.metrics')");
	}
	is(as_owner('SELECT count(*) FROM metrics_default'), 0, 'partitions are ready in time');
	is(as_owner('SELECT count(*) = count(DISTINCT tableoid) FROM metrics'), 't', 'each holds 30 days');
	is(as_owner('SELECT count(*) FROM metrics'), 13, 'those past 360 days are dropped');

	my @read = partitions_read_by(
		"SELECT * FROM metrics WHERE snowflake_during(id, tstzrange(now() - interval '1ms', now()))");
	is(scalar @read, 1, 'a query is pruned to one');
	return;
}

SKIP:
{
	skip 'this server has no pg_partman 5.2 or later', 2
	  if !$node->sql(
		q{SELECT 1 FROM pg_available_extensions
		WHERE name = 'pg_partman' AND string_to_array(default_version, '.')::integer[] >= '{5,2}'});

	my ($install, $months, $query, $spans) = examples('snowflakes', 'With pg_partman');

	$node->sql('CREATE ROLE app; ALTER DATABASE postgres OWNER TO app');
	as_owner($install);
	subtest 'calendar months' => \&test_calendar_months, $months, $query;
	subtest 'fixed spans' => \&test_fixed_spans, $spans;
}

done_testing();
