# What the readers owe to the planner and to pg_dump when they are written in SQL.
use strict;
use warnings;

use Portable;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = Portable->create('reading');

# pg_dump puts the function that returns "events", and so that table, before the functions in idgen_catalog.
$node->sql(<<'SQL');
CREATE SCHEMA app;
CREATE TABLE app.events (
	id bigint PRIMARY KEY,
	at timestamptz GENERATED ALWAYS AS (snowflake_time(id, U&'(twitter,\00a0epoch=2020-01-01 tick=2ms)')) STORED,
	is_early boolean GENERATED ALWAYS AS (snowflake_during(id, '(,2011-01-01 00:00+00)', 'twitter')) STORED);
CREATE FUNCTION app.all_events() RETURNS SETOF app.events BEGIN ATOMIC SELECT * FROM app.events; END;
CREATE INDEX by_worker ON app.events (((snowflake_decode(id, 'twitter')).worker));
CREATE VIEW app.fields AS SELECT worker, layout = 'default' AS is_default
	FROM app.events, snowflake_decode(id, 'twitter'), idgen_status;
INSERT INTO app.events VALUES ((1000::bigint << 22) + (7 << 12));
SQL

my $CONTENTS = q{SET TimeZone = 'UTC'; SET enable_seqscan = off;
	SELECT at, is_early FROM app.events WHERE (snowflake_decode(id, 'twitter')).worker = 7; TABLE app.fields};
my $EXPECTED = "2020-01-01 00:00:02+00|t\n7|t";

is($node->sql($CONTENTS), $EXPECTED, 'readers with a layout serve in generated columns, indexes and views');
like(
	$node->sql("SET enable_seqscan = off;
		EXPLAIN SELECT FROM app.events WHERE (snowflake_decode(id, 'twitter')).worker = 7"),
	qr/by_worker/, 'a query finds such an index');
$node->install;
is($node->sql($CONTENTS), $EXPECTED, 'they outlast another run of the file');

my ($dump) = run_command([ 'pg_dump', '--no-acl', $node->connstr('postgres') ]);
$node->sql('CREATE DATABASE restored');
$node->sql($dump, 'restored');
is($node->sql($CONTENTS, 'restored'), $EXPECTED, 'and a dump');

my @CALLS = (
	'snowflake_decode(id%s)', 'snowflake_time(id%s)', 'snowflake_floor(at%s)', 'snowflake_compose(at, 1, 1%s)',
	'snowflake_first(tstzrange(at, NULL)%s)', 'snowflake_last(tstzrange(NULL, at)%s)',
	'snowflake_during(id, tstzrange(at, NULL)%s)');
my ($without, $with) = map { my $layout = $_; join ', ', map { sprintf $_, $layout } @CALLS } '', ", 'twitter'";

unlike(
	$node->sql("EXPLAIN VERBOSE SELECT $with, snowflake_during(id, (SELECT tstzrange '(,)'), 'twitter')
		FROM app.events"),
	qr/twitter/, 'a constant layout is parsed by the planner');
like(
	$node->sql("SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan;
		PREPARE q AS SELECT FROM app.events WHERE snowflake_during(id, tstzrange(now() - \$1::interval, NULL), \$2);
		EXPLAIN EXECUTE q('1 day', 'twitter')"),
	qr/Index Cond: \(\(id >= .* AND \(id <= /, 'a layout that is a parameter leaves snowflake_during the index');
like(
	$node->try_sql('CREATE INDEX ON app.events ((' . sprintf($_, '') . '))'),
	qr/must be marked IMMUTABLE/, sprintf "$_ cannot be indexed", '') for @CALLS;

my $session = $node->background_psql('postgres');
$session->query_safe("SET plan_cache_mode = force_generic_plan; PREPARE q AS SELECT $without FROM app.events");
$node->sql("SELECT idgen_configure('epoch=2019-01-01')");
my $in_twitter = $node->sql("SELECT $with FROM app.events");

isnt($session->query_safe('EXECUTE q'), $in_twitter, 'a prepared statement reads in the database\'s layout');
$node->sql("SELECT idgen_accept_layout('twitter')");
is($session->query_safe('EXECUTE q'), $in_twitter, 'and follows when another session changes that');
$session->quit;

# The readers set no search_path, and a layout's text may come from a column.
is( $node->sql(<<"SQL"), "$in_twitter\n$in_twitter\nt", 'no name or collation of the caller\'s has a say');
CREATE FUNCTION app.wrong(bigint, integer) RETURNS bigint RETURN 0;
CREATE OPERATOR app.>> (LEFTARG = bigint, RIGHTARG = integer, FUNCTION = app.wrong);
CREATE FUNCTION app.lower(text) RETURNS text RETURN '';
CREATE TEMP TABLE text ();
CREATE TEMP TABLE timestamptz ();
CREATE COLLATION app.turkish (provider = icu, locale = 'tr-u-ks-level1', deterministic = false);
SET search_path = pg_temp, app, public, pg_catalog;
SELECT $without FROM events;
SELECT $with FROM events;
SELECT snowflake_layout('TWITTER TIME=41'::pg_catalog.text COLLATE turkish) = 'twitter';
SQL

done_testing();
