# Small inputs that could swell inside a backend do not.
use strict;
use warnings;

use IdgenNode;
use Test::More;

my $MOST_GROWTH_KB = 30_000;

my $node = IdgenNode->create('main', conf => 'jit = off');

$node->sql(
	q{
	CREATE FUNCTION peak_kb() RETURNS bigint LANGUAGE sql AS $$
		SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)')::bigint
	$$;
	CREATE FUNCTION wrapped(bigint, tstzrange) RETURNS boolean LANGUAGE sql STABLE
		AS 'SELECT snowflake_during($1, $2)';
	CREATE TABLE one AS SELECT 1::bigint AS id, tstzrange '(,)' AS always;
	CREATE TABLE given (value jsonb)});

# Runs the SQL in a new backend, and checks its result or error and its memory.
sub stays_small
{
	my ($sql, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my (undef, $stdout, $stderr) = $node->psql('postgres',
		"SELECT peak_kb();\n\\timing on\n$sql;\n\\timing off\nSELECT peak_kb()", on_error_stop => 0);
	my ($before, $result, $time, $after) = $stdout =~ /\A(\d+)\n(.*?)\n?Time: (\S+).*\n(\d+)\z/s
	  or die "unexpected output: $stdout $stderr";

	note sprintf '%s: %d kB, %d ms', $name, $after - $before, $time;
	like($result . $stderr, $expected, "$name: the outcome");
	return cmp_ok($after - $before, '<', $MOST_GROWTH_KB, "$name: the memory");
}

# Each has an innermost expression, and a level that takes the one below it and has the same value.
my %nestings = (
	'the ID' => [ 'id', 'snowflake_during(%s, always)::int::bigint', qr/^1$/ ],
	'the ID, with constant bounds' => [ 'id', "snowflake_during(%s, '(,)', 'default')::int::bigint", qr/^1$/ ],
	'the range' => [ 'always', 'CASE WHEN snowflake_during(id, %s) THEN always END', qr/^\(,\)$/ ],
	'subqueries' => [ 'always', '(SELECT always FROM one WHERE snowflake_during(id, %s))', qr/^\(,\)$/ ],
	'subqueries and an SQL function' => [ 'always', '(SELECT always FROM one WHERE wrapped(id, %s))', qr/^\(,\)$/ ]);

for my $name (sort keys %nestings)
{
	my ($expression, $level, $expected) = @{ $nestings{$name} };

	# The lesser depth goes first: if the plan doubles at each level, no machine could hold the greater.
	for my $depth (14, 60)
	{
		my $nested = $expression;

		$nested = sprintf $level, $nested for 1 .. $depth;
		stays_small("SELECT $nested FROM one", $expected, "$depth calls of snowflake_during, nested through $name")
		  or last;
	}
}

# As text, each of these takes over 150 MB.
my $HUGE = 'FROM generate_series(1, 2000) n';
my %shapes = (
	'huge numbers' => [ "jsonb_object_agg(n, 1e100000) $HUGE", qr/invalid count for node "1"/ ],
	'an array' => [ "jsonb_agg(1e100000) $HUGE", qr/Expected "\{"/ ],
	'a nested array' => [ "jsonb_build_object('a', jsonb_agg(1e100000)) $HUGE", qr/Expected a number/ ],
	'a nested object' => [ "jsonb_build_object('a', jsonb_object_agg(n, 1e100000)) $HUGE", qr/Expected a number/ ],
	'tiny numbers' => [ 'jsonb_object_agg(n, 1e-16383) FROM generate_series(1, 10000) n', qr/invalid count for node "1"/ ],
	'counts with a huge scale' => [ 'jsonb_object_agg(n, round(n, 16383)) FROM generate_series(1, 10000) n', qr/^10000$/ ]);

for my $name (sort keys %shapes)
{
	my ($query, $expected) = @{ $shapes{$name} };

	$node->sql("TRUNCATE given; INSERT INTO given SELECT $query");
	stays_small("SELECT value::vector_clock::jsonb -> '10000' FROM given", $expected, "jsonb to vector_clock, $name");
}

done_testing();
