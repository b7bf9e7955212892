# What was built on the types of 0.1.0, whose operators were in the extension's
# schema and whose snowflake had no min() or max(), through an update, a dump
# and pg_upgrade.
use strict;
use warnings;

use IdgenNode;
use Installation;
use PostgreSQL::Test::Utils;
use Releases;
use Test::More;

my $node = IdgenNode->create('main');
my $SEVEN = "'00000000000000000000000007'";

install_script('0.1.0-types', release_file('0.1.0', 'install.sql'));
install_script('0.1.0-types--0.1.0', '');
$node->sql('CREATE DATABASE shop');
$node->sql(<<"SQL", 'shop');
CREATE SCHEMA ids;
CREATE EXTENSION idgen SCHEMA ids VERSION '0.1.0-types';
SET search_path = public, ids;
CREATE TABLE visits (id ulid PRIMARY KEY CHECK (id <> '00000000000000000000000000'), typed snowflake UNIQUE,
                     clock vector_clock CHECK (clock >= '{}'), layout snowflake_layout CHECK (layout <> 'js53'));
INSERT INTO visits SELECT lpad(n::text, 26, '0')::ulid, n, '{"a": 1}', 'epoch=1970-01-17T10:27:50.400Z'
FROM generate_series(1, 20000) n;
CREATE VIEW seventh AS SELECT a.typed FROM visits a JOIN visits b ON a.id = b.id WHERE a.id = $SEVEN;
CREATE VIEW listed AS SELECT count(*) FROM visits WHERE id IN ($SEVEN, '00000000000000000000000008');
CREATE VIEW newest AS SELECT max(id) AS id, max(typed) AS typed FROM visits;
SQL

sub dump_and_restore
{
	my ($target) = @_;
	my $file = $node->basedir . "/$target.dump";

	system_or_bail('pg_dump', '--format=custom', '--no-sync', "--file=$file", $node->connstr('shop'));
	$node->sql("CREATE DATABASE $target");
	command_ok([ qw(pg_restore --exit-on-error -d), $node->connstr($target), $file ], "$target: restores");
	return;
}

# The schema ids is off the search_path here.
sub check
{
	my ($server, $database, $name) = @_;
	my %results = (
		"SELECT typed FROM visits WHERE id = $SEVEN" => '7',
		"SELECT layout = 'epoch=1420070400ms', clock < '{\"b\": 2}' FROM visits WHERE id = ${SEVEN}::ids.ulid" => 't|f',
		'SELECT to_json(max(typed)) FROM visits' => '"20000"',
		'TABLE seventh' => '7',
		'SELECT id, to_json(typed) FROM newest' => '00000000000000000000020000|20000');

	$server->sql('ANALYZE', $database);
	for my $query (sort keys %results)
	{
		is($server->sql($query, $database), $results{$query}, "$name: $query");
		unlike($server->sql("EXPLAIN $query", $database), qr/Seq Scan|Filter|\bAggregate/, "$name: by index");
	}
	is($server->sql('TABLE listed', $database), 2, "$name: a view with a list");
	return;
}

dump_and_restore('from_old_dump');
check($node, 'from_old_dump', 'a dump of 0.1.0');

$node->sql(<<'SQL', 'shop');
CREATE EXTENSION btree_gist;
CREATE TABLE stays (guest ids.ulid, during daterange, CONSTRAINT apart EXCLUDE USING gist (guest WITH =, during WITH &&));
CREATE TABLE versions (clock ids.vector_clock, EXCLUDE USING hash (clock WITH OPERATOR(ids.=)));
SQL
$node->fails('ALTER EXTENSION idgen UPDATE', '55000', qr/constraint "apart" on public.stays.*\(guest::uuid\)/s,
	'a constraint that would not restore stops the update', 'shop');
$node->sql(<<'SQL', 'shop');
ALTER TABLE stays DROP CONSTRAINT apart, ADD EXCLUDE USING gist ((guest::uuid) WITH =, during WITH &&);
ALTER EXTENSION idgen UPDATE;
SQL
check($node, 'shop', 'updated');

dump_and_restore('from_new_dump');
check($node, 'from_new_dump', 'a dump after the update');

my $upgraded = IdgenNode->create('upgraded', empty => 1);
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
check($upgraded, $_, "$_ after pg_upgrade") for qw(shop from_old_dump);

my $IN_CATALOG = q{SELECT count(*) FROM (SELECT oid, oprnamespace FROM pg_operator
	UNION ALL SELECT oid, pronamespace FROM pg_proc) objects(oid, schema)
	WHERE schema = 'pg_catalog'::regnamespace AND oid >= 16384};
is($upgraded->sql("$IN_CATALOG; DROP EXTENSION idgen CASCADE; $IN_CATALOG", 'shop'),
	"22\n0", 'DROP EXTENSION leaves nothing in pg_catalog');
is( $upgraded->sql(
		"CREATE ROLE owner; ALTER DATABASE shop OWNER TO owner; SET ROLE owner;
		 CREATE EXTENSION idgen; $IN_CATALOG; DROP EXTENSION idgen; $IN_CATALOG", 'shop'),
	"22\n0", 'nor does an owner who is no superuser');

done_testing();
