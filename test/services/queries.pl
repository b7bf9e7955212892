# The manual's examples of queries that need other software.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main', fake_clock => 1);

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

SKIP:
{
	skip 'this server has no pg_partman 4', 4
	  if !$node->sql(
		"SELECT 1 FROM pg_available_extensions WHERE name = 'pg_partman' AND default_version ~ '^4'");

	# Once in each span, for more spans than are kept.
	$node->sql(scalar examples('snowflakes', 'With pg_partman'));
	for my $span (0 .. 15)
	{
		$node->clock->set(time + $span * 30 * 86400);
		$node->sql('INSERT INTO metrics DEFAULT VALUES; SELECT partman.run_maintenance()');
	}
	is($node->sql('SELECT count(*) FROM metrics_default'), 0, 'partitions are ready in time');
	is($node->sql('SELECT count(*) = count(DISTINCT tableoid) FROM metrics'),
		't', 'each holds 30 days');
	is($node->sql('SELECT count(*) FROM metrics'), 13, 'those past 360 days are dropped');

	my $plan = $node->sql(
		q{EXPLAIN SELECT * FROM metrics
		WHERE snowflake_during(id, tstzrange(now() - interval '1ms', now()))});
	is(scalar(() = $plan =~ / on metrics_(p\d+|default) /g), 1, 'a query is pruned to one');
}

done_testing();
