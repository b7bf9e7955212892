# Changes a column to snowflake as docs/clients.md does, checks that page's text
# forms, and moves snowflake columns by COPY, by dump and by pg_upgrade.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');

$node->sql(scalar examples('clients', 'The type `snowflake`'));
is( $node->sql(examples('clients', 'Changing a column')
		  . 'INSERT INTO comments DEFAULT VALUES RETURNING json_typeof(to_json(id))'),
	'string', 'JSON has strings after a change of type');

my @rows = section('clients', 'Text forms') =~ /^\| (\d.*) \|$/mg;
is(scalar @rows, 4, 'the manual has test values');
for (@rows)
{
	my ($id, @texts) = /(\w+)/g;
	is($node->sql("SELECT snowflake_to_base62($id), snowflake_to_base32($id)"),
		join('|', @texts), "the text forms of $id");
}

# All that a dump must put in order, with the extension off the search_path.
$node->sql('CREATE DATABASE shop');
$node->sql(<<'SQL', 'shop');
CREATE SCHEMA ids;
CREATE EXTENSION idgen SCHEMA ids;
CREATE TABLE parents (id ids.snowflake PRIMARY KEY DEFAULT ids.snowflake_next() CHECK (id >= 0),
                      related ids.snowflake[], small ids.snowflake DEFAULT 7,
                      link uuid GENERATED ALWAYS AS (ids.snowflake_mask(id, '', sha256(''))) STORED);
CREATE INDEX ON parents USING brin (id);
CREATE INDEX ON parents (ids.snowflake_to_base62(id) COLLATE "C");
CREATE TABLE children (parent_id bigint REFERENCES parents, id ids.snowflake) PARTITION BY HASH (id);
CREATE TABLE children_0 PARTITION OF children FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE children_1 PARTITION OF children FOR VALUES WITH (MODULUS 2, REMAINDER 1) PARTITION BY RANGE (id);
CREATE TABLE children_low PARTITION OF children_1 FOR VALUES FROM (MINVALUE) TO (9007199254740993);
CREATE TABLE children_high PARTITION OF children_1 FOR VALUES FROM (9007199254740993) TO (MAXVALUE);
CREATE VIEW newest AS SELECT max(id) FROM parents;
CREATE VIEW families AS
SELECT p.*, c.id::numeric AS child, c.tableoid::regclass AS place
FROM parents p JOIN children c ON p.id = parent_id WHERE p.id IN (0, 1) OR p.id > 1;

INSERT INTO parents VALUES (0, '{}'), (9007199254740993, '{1,NULL}'), (9223372036854775807, '{9223372036854775807}');
INSERT INTO parents SELECT FROM generate_series(1, 1000);
INSERT INTO children SELECT id, id FROM parents;
SQL

for my $format (qw(text csv binary))
{
	my $file = $node->basedir . "/copy.$format";
	my %bytes;

	for my $type (qw(ids.snowflake bigint))
	{
		$node->sql("COPY (SELECT id::$type FROM parents ORDER BY id) TO '$file' (FORMAT $format)", 'shop');
		$bytes{$type} = slurp_file($file);
	}
	is($bytes{'ids.snowflake'}, $bytes{bigint}, "COPY $format writes what it does for bigint");
	is( $node->sql(
			"COPY parents TO '$file' (FORMAT $format);
			 CREATE TEMP TABLE copied (LIKE parents INCLUDING GENERATED);
			 COPY copied FROM '$file' (FORMAT $format);
			 SELECT count(*) FROM (TABLE copied INTERSECT TABLE parents) t", 'shop'),
		1003, "COPY $format reads it back");
}

my $CONTENTS = 'SELECT count(*), json_agg(f ORDER BY id) FROM families f';
my $contents = $node->sql($CONTENTS, 'shop');
like($contents, qr/^1003\|.*"id":"9007199254740993","related":\["1",null\]/s, 'the contents');

sub is_whole
{
	my ($server, $database, $name) = @_;

	is($server->sql($CONTENTS, $database), $contents, "$name: the same contents");
	like(
		$server->sql('EXPLAIN (ANALYZE) SELECT * FROM parents WHERE id = 9007199254740993', $database),
		qr/^Index Scan using parents_pkey .*actual .* rows=1\b/, "$name: the index finds a row");

	# As its session's first query, which has not loaded the library.
	like(
		$server->sql('EXPLAIN SELECT min(id), max(id) FROM parents', $database),
		qr/Scan using parents_pkey.*Scan Backward using parents_pkey/s, "$name: min and max use the index");
	is($server->sql('SELECT pg_typeof(max) FROM newest', $database), 'ids.snowflake', "$name: and keep the type");
	is( $server->sql(
			"INSERT INTO parents DEFAULT VALUES RETURNING ids.snowflake_unmask(link, '', sha256('')) = id",
			$database),
		't', "$name: defaults work");
	return;
}

my $dump = $node->basedir . '/shop.dump';
system_or_bail('pg_dump', '--format=custom', '--no-sync', "--file=$dump", $node->connstr('shop'));
$node->sql('CREATE DATABASE restored');
command_ok([ qw(pg_restore --exit-on-error --jobs=2 -d), $node->connstr('restored'), $dump ], 'pg_restore');
is_whole($node, 'restored', 'dump');

my $upgraded = IdgenNode->create('upgraded', empty => 1);
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
is_whole($upgraded, 'shop', 'pg_upgrade');

done_testing();
