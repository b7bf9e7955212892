# The other schemes: an example in the manual, other extensions, encodings and alphabets.
use strict;
use warnings;

use IdgenNode;
use Manual;
use Test::More;

my $node = IdgenNode->create('main', conf => 'timezone = UTC');

like($node->sql(scalar examples('other-ids', 'The hybrid clock')), qr/^dark\|20/, "the manual's hybrid clock");

is( $node->sql(<<'SQL'), 'max,min', 'only two aggregates share a name with others');
CREATE EXTENSION pgcrypto;
CREATE EXTENSION "uuid-ossp";
SELECT string_agg(DISTINCT proname, ',') FROM pg_proc, LATERAL (SELECT FROM pg_depend, pg_extension e
	WHERE (objid, refobjid, extname) = (pg_proc.oid, e.oid, 'idgen')) ours
WHERE proname IN (SELECT proname FROM pg_proc WHERE oid NOT IN
	(SELECT objid FROM pg_depend, pg_extension e WHERE (refobjid, extname) = (e.oid, 'idgen')));
SQL
is($node->sql("SELECT max('a'), min(NULL), max(1::snowflake)"), 'a||1', 'and they hide none');

SKIP:
{
	skip 'uuidv7() came with PostgreSQL 18', 1 if $node->pg_version < 18;
	is( $node->sql(
			"SELECT count(*) FROM generate_series(1, 1000) n,
				unnest(ARRAY[uuidv7(n * interval '1 day'), uuid_v7_next(), uuid_v7_at(to_timestamp(n * 1e7 / 7))]) id
			WHERE uuid_v7_time(id) = date_trunc('millisecond', uuid_extract_timestamp(id))"),
		3000, 'the server reads the same times');
}

for my $encoding (qw(UTF8 LATIN1 EUC_JP))
{
	$node->sql("CREATE DATABASE \"$encoding\" TEMPLATE template0 ENCODING '$encoding' LOCALE 'C'");
	$node->sql('CREATE EXTENSION idgen', $encoding);
	is( $node->sql(<<'SQL', $encoding), "3|100\n1|t", "characters beyond ASCII in $encoding");
SELECT count(DISTINCT c), count(*) FROM string_to_table(nanoid_next(100, U&'a\00e9\00e8'), NULL) c
WHERE strpos(U&'a\00e9\00e8', c) > 0;
SELECT clock::jsonb -> U&'\00e9', clock = '{"\u00e9": 1}' FROM vector_clock_tick(NULL, U&'\00e9') clock;
SQL
	$node->fails(q{SELECT nanoid_next(5, U&'\00e9a\00e8\00e9')}, '22023', qr/character 1 and character 4/,
		"a repeat in $encoding", $encoding);
}

# What word processors, spreadsheets and keyboards make of an ID.
my %PASTED = (
	q{U&'\FEFF\201C01ARYZ6S41\2013TSV4RRFFQ69G5FAV\201D\00A0'::text::ulid} => '01ARYZ6S41TSV4RRFFQ69G5FAV',
	q{U&'175\202F928\202F847\202F299\202F117\202F063\200E'::text::snowflake} => '175928847299117063',
	q{snowflake_from_base32(U&'\FF38\FF10\FF11\00AD1Z5')} => '973113317',
	q{U&'\FEFF\2018epoch=2015\201101\201101\00A0tick=1ms\2019'::text::snowflake_layout = 'discord'} => 't');
is($node->sql("SELECT $_", 'UTF8'), $PASTED{$_}, $_) for sort keys %PASTED;

for my $encoding (qw(UTF8 LATIN1))
{
	is( $node->sql(<<'SQL', $encoding), '01ARYZ6S41TSV4RRFFQ69G5FAV|7|t', "a no-break space in $encoding");
SELECT U&'01ARYZ6S41TSV4RRFFQ69G5FAV\00A0'::text::ulid, U&'\00A07'::text::snowflake,
	U&'twitter\00A0'::text::snowflake_layout = 'twitter'
SQL
	$node->fails("SELECT U&'\\00A0\\00e9'::text::$_", '22P02', qr/Character 2, U\+00E9/,
		"a foreign character of a $_ in $encoding", $encoding)
	  for qw(ulid snowflake snowflake_layout);
}

# Characters of one to four bytes.
my $alphabet = '(SELECT string_agg(chr((ARRAY[33, 200, 20000, 128000])[n % 4 + 1] + n / 4), \'\')
	FROM generate_series(1, SIZE) n)';
for my $size (3, 171, 256)
{
	is( $node->sql(
			'SELECT count(*), bool_and(abs(times - mean) < 7 * sqrt(mean))
			FROM (SELECT count(*) AS times, avg(count(*)) OVER () AS mean
				FROM (SELECT nanoid_next(1024, ' . $alphabet =~ s/SIZE/$size/r . ') FROM generate_series(1, 300)) ids(id),
					string_to_table(id, NULL) c GROUP BY c) counts', 'UTF8'),
		"$size|t", "an alphabet of $size is used evenly");
}
$node->fails('SELECT nanoid_next(1, ' . $alphabet =~ s/SIZE/257/r . ')',
	'22023', qr/too long/, 'one of 257', 'UTF8');

# 0.1.0 took this for milliseconds, so neither seconds nor the default may take its place.
$node->append_conf('postgresql.conf', "idgen.layout = 'epoch=1420070400'");
$node->restart;
like(
	$node->messages_of('SELECT snowflake_next()'),
	qr/looks like seconds.*ERROR:  55000: cannot tell the server's value of idgen.layout/s,
	'an epoch with no unit stops IDs');
$node->append_conf('postgresql.conf', "idgen.layout = 'epoch=1420070400ms'");
$node->restart;
like($node->sql('SELECT layout FROM idgen_status'), qr/^epoch=1970-01-17T10:27:50.400Z /, 'until it has one');

done_testing();
