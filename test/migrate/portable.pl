# pg_idgen migrate on a managed server: first with no idgen, and then with the portable edition.
use strict;
use warnings;

use Migration;
use Portable;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = Portable->create('main', empty => 1, conf => 'fsync = off');
my $standby = do { local $node->{as_superuser} = 1; $node->copy('laggard', has_streaming => 1) };

sub as_superuser
{
	my (@arguments) = @_;
	local $node->{as_superuser} = 1;
	return Migration->run($node, '--dbname' => $node->connstr('postgres'), @arguments);
}

# It changes if any of idgen's routines, tables, views or sequences is altered or made again.
sub idgens_objects
{
	return $node->sql(
		q{SELECT count(*), md5(string_agg(oid || ' ' || xmin, ',' ORDER BY oid)) FROM (
			SELECT oid, xmin, pronamespace FROM pg_proc UNION ALL SELECT oid, xmin, relnamespace FROM pg_class
		) objects(oid, xmin, schema) WHERE schema::regnamespace::text IN ('idgen_catalog', '"ID gen"')});
}

$node->sql(
	q{CREATE TABLE customers (id serial PRIMARY KEY);
	CREATE TABLE orders (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer_id integer REFERENCES customers);
	CREATE VIEW buyers AS SELECT DISTINCT customer_id FROM orders;
	INSERT INTO customers SELECT FROM generate_series(1, 50);
	INSERT INTO orders (customer_id) SELECT id FROM customers});
like(migrates($node, 'widening with no idgen and no function of the WAL', '--keep-sequences'),
	qr/may not pause for a replica.*Tables widened: 2\./s, 'the plan says what it cannot watch');

# The names of these look like references to those in idgen's tables and arguments.
$node->sql(
	qq{CREATE SCHEMA "ID gen"; SET search_path = "ID gen";\n\\i $Portable::FILE
	SELECT idgen_configure('default epoch=2015-01-01');
	CREATE TABLE public.machines (id serial PRIMARY KEY);
	CREATE TABLE public.parts (machine_id integer);
	CREATE FUNCTION public.is_spare(machine_id integer) RETURNS boolean RETURN machine_id IS NULL});
my $objects = idgens_objects();

like(as_superuser('--dry-run')->output, qr/In the way:\n  idgen belongs to the role app here/,
	"a superuser does not run the owner's idgen");
unlike(as_superuser('--dry-run', '--keep-sequences')->succeeds('but can widen'),
	qr/idgen_catalog|ID gen/, "and leaves idgen's own out");
$node->as_superuser('CREATE ROLE clerk LOGIN; CREATE TABLE notes (id serial PRIMARY KEY); ALTER TABLE notes OWNER TO clerk');
$node->sql('GRANT CREATE ON SCHEMA public TO clerk; GRANT USAGE ON SCHEMA "ID gen" TO clerk');
my @AS_CLERK = ('--dbname' => $node->connstr('postgres') . ' user=clerk', qw(--dry-run --table notes));
migrates($node, "another role trusts the database's owner", @AS_CLERK);
$node->as_superuser('ALTER DATABASE postgres OWNER TO clerk');
like(Migration->run($node, @AS_CLERK)->output, qr/idgen belongs to the role app/, 'and no one else');
$node->as_superuser('ALTER DATABASE postgres OWNER TO app; DROP TABLE notes');

unlike($node->sql(q{SELECT message FROM "ID gen".idgen_adopt('machines', 'id', true) WHERE kind = 'warning'}),
	qr/idgen_catalog|ID gen/, "an adoption leaves idgen's own out too");

$node->as_superuser('GRANT pg_read_all_stats TO app; GRANT EXECUTE ON FUNCTION pg_stat_get_wal_senders TO app');
$standby->as_superuser('SELECT pg_wal_replay_pause()');
$node->as_superuser("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 2000000))");
$node->wait_for_sql('SELECT sent_lsn - replay_lsn > 1500000 FROM pg_stat_replication');

my $migration = Migration->start($node, '--max-lag=1')->wait_for_output(qr/waiting for replica "laggard"/);
$standby->as_superuser('SELECT pg_wal_replay_resume()');
my $output = $migration->succeeds('it goes by what has been sent to a replica');

like($output, qr/^  public\.is_spare: machine_id\n.*Tables widened: 2\. Keys switched to Snowflakes: 3\./ms, 'all is done');
is(idgens_objects(), $objects, 'idgen is as it was');
is( $node->sql(
		'INSERT INTO customers DEFAULT VALUES RETURNING id AS customer \gset
		INSERT INTO orders (customer_id) VALUES (:customer) RETURNING "ID gen".snowflake_time(id) > now() - interval \'1 h\';
		SELECT count(*), max(customer_id) > 2 ^ 53 FROM buyers'),
	"t\n51|t",
	'new rows get Snowflakes');
like(migrates($node, 'a second run'), qr/\AThere is nothing to do\.\n\z/, 'finds the defaults in place');

$standby->wait_for_sql("SELECT count(*) = 51 FROM orders");
$standby->fails(q{SELECT "ID gen".idgen_adopt('parts', 'machine_id', true)},
	'25006', qr/during recovery/, 'a standby has no IDs to give');

done_testing();
