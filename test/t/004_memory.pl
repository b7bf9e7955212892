# Ten million calls do not grow a backend.
use strict;
use warnings;

use IdgenNode;
use Test::More;

# Anything that a call leaks is 8 bytes or more, which would come to 72 MB.
my $MOST_GROWTH_KB = 1000;

my $node = IdgenNode->create('main',
	conf => "idgen.layout = 'default machine=6 sequence=16'");

# The system's figure, because it also counts what is not palloc'ed.
$node->sql(
	q{
	CREATE FUNCTION private_kb() RETURNS bigint LANGUAGE sql AS $$
		SELECT substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)')::bigint
	$$;
	CREATE FUNCTION in_a_loop() RETURNS SETOF bigint LANGUAGE plpgsql AS $$
	DECLARE
		id bigint;
		token uuid;
	BEGIN
		FOR million IN 1 .. 10 LOOP
			FOR n IN 1 .. 1000000 LOOP
				id := snowflake_after(snowflake_next());
				token := uuid_v4_opaque();
			END LOOP;
			RETURN NEXT private_kb();
		END LOOP;
	END $$});

# Takes SQL that gives ten samples. The table is emptied, so that the calls run
# in the transaction that writes the row, or in one that cannot.
sub growth_kb
{
	my ($sql, $access) = @_;
	my @samples = split ' ', $node->sql(
		"DELETE FROM idgen_leases; SET jit = off; SET temp_file_limit = 0;
		 BEGIN " . ($access // '') . "; $sql; COMMIT");

	die "expected ten samples, got: @samples" if @samples != 10;
	@samples = sort { $a <=> $b } @samples;
	return $samples[-1] - $samples[0];
}

sub in_one_statement
{
	my ($calls) = @_;
	return "SELECT private_kb() FROM (
		SELECT n, $calls FROM (SELECT generate_series(1, 10000000) AS n) numbers
		OFFSET 0) calls WHERE n % 1000000 = 0 AND calls IS NOT NULL";
}

for my $calls (
	'snowflake_next(), snowflake_after(n), uuid_v4_opaque()',
	'snowflake_decode(n), snowflake_compose(snowflake_time(n), 1, 1),
	 snowflake_floor(snowflake_time(n))')
{
	cmp_ok(growth_kb(in_one_statement($calls)),
		'<', $MOST_GROWTH_KB, 'one statement: ' . $calls =~ s/\s+/ /gr);
}
cmp_ok(growth_kb(in_one_statement('snowflake_next()'), 'READ ONLY'),
	'<', $MOST_GROWTH_KB, 'one read-only statement');
cmp_ok(
	growth_kb(
		'SELECT private_kb() FROM (
			SELECT snowflake_batch(10000000), generate_series(1, 10000000) AS n
		 ) x WHERE n % 1000000 = 0'),
	'<',
	$MOST_GROWTH_KB,
	'one batch, which streams');

cmp_ok(growth_kb('SELECT in_a_loop()'),
	'<', $MOST_GROWTH_KB, 'one transaction: a loop');

my $statement = "SELECT FROM generate_series(1, 1000) WHERE snowflake_next() < 0;\n";
my $million = $statement x 1000 . 'SELECT private_kb();';
cmp_ok(growth_kb($million x 10),
	'<', $MOST_GROWTH_KB, 'one transaction: 10,000 statements');

cmp_ok(
	growth_kb(
		"SET work_mem = '1GB'; SELECT private_kb();
		 DECLARE kept SCROLL CURSOR FOR SELECT snowflake_batch(1000000);
		 MOVE ALL kept; SELECT private_kb() FROM generate_series(1, 9)"),
	'>',
	$MOST_GROWTH_KB,
	'the measure does see a million IDs that are kept');

done_testing();
