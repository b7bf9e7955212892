# Runs the examples in docs/snowflakes.md, with a clock that can skip months.
use strict;
use warnings;

use IdgenNode;
use Manual;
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

done_testing();
