# The other schemes: the manual's examples, encodings, other extensions, and
# columns of ulid and vector_clock on their way through COPY, dumps and pg_upgrade.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main', conf => 'timezone = UTC');

is($node->sql(scalar examples('uuids-and-strings', 'Version 7 UUIDs and ULIDs')),
	'old|2022-02-22', 'the example of UUIDs');
is($node->sql(scalar examples('tickets', 'Tickets')), "1\n2\n3\n[1002,2002)", 'of tickets');
like($node->sql(scalar examples('logical-clocks', 'The hybrid clock')), qr/^dark\|20/, 'of the hybrid clock');
is( $node->sql(scalar examples('logical-clocks', 'Vector clocks')),
	qq/concurrent\n{"laptop": 1, "phone": 2}/, 'of vector clocks');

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

$node->sql(<<'SQL', 'UTF8');
CREATE TABLE notes (id ulid PRIMARY KEY DEFAULT ulid_next(), clock vector_clock, others ulid[]) PARTITION BY HASH (id);
CREATE TABLE notes_0 PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE notes_1 PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON notes USING brin (id);
CREATE INDEX ON notes USING hash (clock);
CREATE VIEW summary AS SELECT count(*), min(id), max(id), md5(vector_clock_merge(clock)::text) FROM notes;
ALTER TABLE notes ADD CHECK (id IS DISTINCT FROM others[1]), ADD CHECK (clock IS DISTINCT FROM '{"bad": 1}');
CREATE VIEW pairs AS SELECT id, nullif(clock, '{}') FROM notes JOIN notes b USING (id, clock);
INSERT INTO notes (clock, others)
SELECT jsonb_build_object(U&'\00e9"' || n, n, 'all', n), ARRAY[ulid_next(), NULL] FROM generate_series(1, 1000) n;
INSERT INTO notes (clock) SELECT jsonb_object_agg(md5(n::text), n) FROM generate_series(1, 5000) n;
INSERT INTO notes (clock) VALUES ('{}'), (NULL);
SQL

my $file = $node->basedir . '/copy';
for my $format (qw(text csv binary))
{
	is( $node->sql(
			"COPY (TABLE notes) TO '$file' (FORMAT $format);
			 CREATE TEMP TABLE copied (LIKE notes);
			 COPY copied FROM '$file' (FORMAT $format);
			 SELECT count(*) FROM (TABLE copied INTERSECT TABLE notes) t", 'UTF8'),
		1003, "COPY $format reads back what it wrote");
}

sub receive
{
	my ($count, @entries) = @_;
	my $bytes = unpack 'H*', pack 'N (Z* q>)*', $count, @entries;

	return "COPY (SELECT '\\x$bytes'::bytea) TO '$file' (FORMAT binary);
		CREATE TEMP TABLE received (clock vector_clock);
		COPY received FROM '$file' (FORMAT binary); TABLE received";
}
is($node->sql(receive(3, b => 2, z => 0, a => 1)), '{"a": 1, "b": 2}', 'binary entries may come in any order');
$node->fails(receive(2, a => 1, a => 2), '22030', qr/twice/, 'a repeated node');
$node->fails(receive(1, a => -1), '22003', qr/invalid count/, 'a negative count');
$node->fails(receive(0xffffffff), '54000', qr/too many entries/, 'a huge number of entries');
like($node->messages_of(receive(2, a => 1)), qr/ERROR:  08P01/, 'too few entries');
like($node->messages_of(receive(1, "\xff" => 1), 'UTF8'), qr/ERROR:  22021/, 'a name that is no text');

sub receive_layout
{
	my ($bytes) = @_;

	return "COPY (SELECT $bytes) TO '$file' (FORMAT binary);
		CREATE TEMP TABLE received (layout snowflake_layout);
		COPY received FROM '$file' (FORMAT binary); SELECT layout = 'sonyflake' FROM received";
}
my $SENT = "snowflake_layout_send('sonyflake')";
is($node->sql(receive_layout($SENT)), 't', 'a binary layout is read back');
$node->fails(receive_layout("decode(repeat('ff', 17), 'hex')"), '22P03', qr/invalid field/, 'bytes that are no layout');
like($node->messages_of(receive_layout("substr($SENT, 2)")), qr/ERROR:  08P01/, 'too few bytes');

SKIP:
{
	my @cases = (
		[ vector_clock => q{'{"a" 1}'}, '22P02' ],
		[ vector_clock => q{'{"a": 1}'}, '' ],
		[ vector_clock => q{'{"a": -1}'}, '22003' ],
		[ vector_clock => q{'{"": 1}'}, '22023' ],
		[ vector_clock => q{'{"a": 1, "a": 2}'}, '22030' ],
		[ vector_clock => '(SELECT json_object_agg(n, n)::text FROM generate_series(1, 65537) n)', '54000' ],
		[ snowflake_layout => "'nonsense'", '22P02' ],
		[ ulid => "'U'", '22P02' ],
		[ snowflake => "'x'", '22P02' ]);

	skip 'soft errors came with PostgreSQL 16', 1 if $node->pg_version < 16;
	is( $node->sql(join '', map { "SELECT sql_error_code FROM pg_input_error_info($_->[1], '$_->[0]');" } @cases),
		join("\n", map { $_->[2] } @cases), 'bad input can be tested without an error');
}

my $CONTENTS = "SELECT *, (SELECT count(*) FROM pairs) FROM summary;
	SELECT md5(string_agg(notes::text, '' ORDER BY id)) FROM notes;
	SET enable_seqscan = off; SELECT id FROM notes WHERE id = (SELECT max FROM summary) OR clock = '{}' ORDER BY id";
my $contents = $node->sql($CONTENTS, 'UTF8');
like($contents, qr/^1003\|.*\n\w{32}\n\w{26}\n\w{26}$/, 'the contents');

system_or_bail('pg_dump', '--format=custom', '--no-sync', "--file=$file", $node->connstr('UTF8'));
$node->sql("CREATE DATABASE restored TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'");
command_ok([ qw(pg_restore --exit-on-error -d), $node->connstr('restored'), $file ], 'pg_restore');
is($node->sql($CONTENTS, 'restored'), $contents, 'the dump has the same contents');

my $upgraded = IdgenNode->create('upgraded', empty => 1);
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
is($upgraded->sql($CONTENTS, 'UTF8'), $contents, 'so has the upgraded server');
is($upgraded->sql("SELECT ticket_next('invoice_numbers')"), 2002, 'whose tickets go on');

done_testing();
