# Layouts, ULIDs and vector clocks on their way through COPY, dumps and pg_upgrade.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');

$node->sql(q{CREATE DATABASE "UTF8" TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'});
$node->sql('CREATE EXTENSION idgen', 'UTF8');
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

$node->sql(scalar examples('other-ids', 'Tickets'));

my $upgraded = IdgenNode->create('upgraded', empty => 1);
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
is($upgraded->sql($CONTENTS, 'UTF8'), $contents, 'so has the upgraded server');
is($upgraded->sql("SELECT ticket_next('invoice_numbers')"), 2002, 'whose tickets go on');

done_testing();
