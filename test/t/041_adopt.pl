# idgen_adopt() with other generators' IDs, and among other sessions.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');
my $TOO_LARGE = qr/not below the next Snowflake/;

sub adopt
{
	my ($table) = @_;
	return "SELECT count(*) > 0 FROM idgen_adopt('$table', 'id')";
}

# Returns the refusal for a table whose last ID was made at this time.
sub refusal_of
{
	my ($layout, $time, $with_column) = @_;
	my $columns = $with_column ? ", ${time}::timestamp AS created_at, NULL::date" : '';

	$node->sql(
		"DROP TABLE IF EXISTS foreign_ids; CREATE TABLE foreign_ids AS
		SELECT snowflake_compose($time, 1, 7, '$layout') AS id $columns");
	return $node->fails(adopt('foreign_ids'), '55000', $TOO_LARGE, $layout);
}

my $LAYOUT = qr/idgen.layout = '(.*?)'/;
my $RECENT = "(now() - interval '1 day')";
for my $layout (qw(discord instagram sonyflake pgedge tsid snowid))
{
	is(refusal_of($layout, $RECENT)->advises($LAYOUT),
		$layout, 'a recent ID tells its layout');
}
is(refusal_of('epoch=2019-05-01', $RECENT, 1)->advises($LAYOUT),
	'epoch=2019-05-01', "the row's time tells an epoch");
like(refusal_of('default', "(now() + interval '10 min')")->hint,
	qr/Try again after/, 'an ID from a server that is ahead');
like(refusal_of('default', "timestamptz '2094-01-01'")->hint,
	qr/^No preset has room/, 'an ID that nothing can follow');

my $OLD = "(now() - interval '6 years')";
like(refusal_of('twitter', $OLD)->hint,
	qr/could also be.*"twitter"/, 'an old ID fits several layouts');
my $refusal = refusal_of('twitter', $OLD, 1);
is($refusal->advises($LAYOUT), 'twitter', "until the row's time decides");

$node->reload_and_wait($refusal->advises(qr/\((LOAD .*?\(\))\)/));
is($node->sql(adopt('foreign_ids')), 't', 'the hint works, with no consent');
is( $node->sql(
		'INSERT INTO foreign_ids DEFAULT VALUES RETURNING id > (SELECT max(id) FROM foreign_ids)'
	),
	't',
	'new IDs are above the old');

is($node->sql('CREATE TABLE ours AS SELECT snowflake_next() AS id;' . adopt('ours')),
	't', 'a table that snowflake_next() has just filled');

$node->sql('CREATE TABLE parent (id serial PRIMARY KEY); CREATE TABLE child (id int REFERENCES parent)');
$node->configure(machine_id => 5000);
$node->fails(adopt('parent'), '22023', qr/does not fit/, 'a server that has no IDs to give');
$node->configure(machine_id => undef);

# The application takes its locks in the opposite order to ours.
my $app = $node->background_psql('postgres');
$app->query_safe('BEGIN; SELECT FROM child');
is($node->sql("SELECT count(*) > 0 FROM idgen_adopt('parent', 'id', true)"),
	't', 'a dry run does not wait');
$node->fails('SET lock_timeout = 200;' . adopt('parent'),
	'55P03', qr/kept public.child busy/, 'lock_timeout');
like($node->messages_of("SET statement_timeout = '2s';" . adopt('parent')),
	qr/ERROR:  57014/, 'statement_timeout');

my $finish = $node->blocked_sql(adopt('parent'));
$app->query_safe(
	'INSERT INTO parent DEFAULT VALUES; CREATE TABLE newcomer (id int REFERENCES parent);
	CREATE VIEW new_view AS TABLE newcomer; COMMIT');
is($finish->(), 't', 'neither side deadlocks');
is($node->sql('SELECT pg_typeof(max(id)) FROM new_view'),
	'bigint', 'what came during the wait is widened too');

$node->sql('CREATE TABLE raced (id bigint)');
$app->query_safe('BEGIN; INSERT INTO raced VALUES (9e18)');
$finish = $node->blocked_sql(adopt('raced'));
$app->query_safe('COMMIT');
like($finish->(), $TOO_LARGE, 'an ID that came during the wait counts');

$app->query_safe('TRUNCATE raced; BEGIN; SELECT FROM raced');
my @calls = map { $node->blocked_sql(adopt('raced')) } 1, 2;
$app->query_safe('COMMIT');
is(join('', sort map { $_->() =~ /^([tf])$/m } @calls),
	'ft', 'of two calls at once, one does the work');

$app->query_safe('CREATE TABLE doomed (id int); BEGIN; SELECT FROM doomed');
$finish = $node->blocked_sql(adopt('doomed'));
$app->query_safe('DROP TABLE doomed; COMMIT');
like($finish->(), qr/ERROR:  42P01/, 'a table that is dropped during the wait');

$app->query_safe('CREATE TABLE shared (id int); CREATE TEMP VIEW mine AS TABLE shared');
$node->fails(adopt('shared'), '2BP01', qr/mine belongs to another session/, 'a temporary view');
$app->quit;

$node->sql('CREATE DATABASE elsewhere');
is( $node->sql(
		q{CREATE SCHEMA "Ids"; CREATE EXTENSION idgen SCHEMA "Ids";
		CREATE ROLE app; CREATE TABLE t (id int, at timestamptz); GRANT INSERT ON t TO app;
		INSERT INTO t VALUES (NULL, now());
		SELECT count(*) > 0 FROM "Ids".idgen_adopt('t', 'id');
		SELECT "Ids".idgen_backfill('t', 'id', 'at');
		SET ROLE app; INSERT INTO t DEFAULT VALUES; RESET ROLE;
		SELECT count(*) FROM t WHERE "Ids".snowflake_during(id, '[yesterday,)')},
		'elsewhere'),
	"t\n1\n2",
	'in a schema that is off the path, and closed to the application');

done_testing();
