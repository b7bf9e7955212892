# Millions of IDs from concurrent sessions: no repeat, and one order.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');
$node->sql(
	q{
	CREATE UNLOGGED TABLE ids (id bigint);
	CREATE UNLOGGED TABLE uuids (id uuid);
	CREATE UNLOGGED TABLE latest AS SELECT 0::bigint AS id;
	CREATE DATABASE other TEMPLATE postgres;
});

my $script = $node->basedir . '/draw.sql';
append_to_file(
	$script, q{
	INSERT INTO ids SELECT snowflake_next() FROM generate_series(1, 5000);
	INSERT INTO ids SELECT snowflake_batch(4998);
	INSERT INTO ids SELECT snowflake_after(snowflake_next());
	INSERT INTO uuids SELECT uuid_v4_opaque() FROM generate_series(1, 300);

	-- The row holds an ID that some session was given before this call began.
	SELECT id AS seen FROM latest \gset
	SELECT snowflake_next() AS id \gset
	SELECT 1 / (:id > :seen)::int;
	INSERT INTO ids VALUES (:id);
	UPDATE latest SET id = :id;
});

# Sixteen clients in two databases, who also race for the very first ID.
my @runs = map {
	IPC::Run::start(
		[ qw(pgbench -n -c 8 -j 2 -t 25 -f), $script, $node->connstr($_) ],
		'>', '/dev/null')
} qw(postgres other);
ok($_->finish, 'each ID exceeded those returned before its call') for @runs;

for my $table (qw(ids uuids))
{
	my $file = $node->basedir . "/$table";
	$node->sql("COPY $table TO '$file' (FORMAT binary)", 'other');
	$node->sql("COPY $table FROM '$file' (FORMAT binary)");
}
is($node->sql('SELECT count(*), count(DISTINCT id) FROM ids'),
	'4000000|4000000', 'no Snowflake repeats');
is($node->sql('SELECT count(*), count(DISTINCT id) FROM uuids'),
	'120000|120000', 'no UUID repeats');
is($node->sql('SELECT count(DISTINCT id >> 12 & 1023) FROM ids'),
	1, 'all sessions agreed on one machine ID');
is( $node->status(
		'ids_issued, clock_steps_back, clock_steps_forward, refusals'),
	'4000400|0|0|0',
	'every ID is counted, with no false alarm');

# Parallel workers share the generator.
is( $node->sql(
		q{
	SET parallel_setup_cost = 0;
	SET parallel_tuple_cost = 0;
	SET parallel_leader_participation = off;
	CREATE TABLE source AS SELECT generate_series(1, 300000) AS n;
	ALTER TABLE source SET (parallel_workers = 2);
	CREATE FUNCTION worker_pid() RETURNS int LANGUAGE plpgsql PARALLEL SAFE
		AS 'BEGIN RETURN pg_backend_pid(); END';
	CREATE TABLE drawn AS SELECT snowflake_next() AS id,
		uuid_v4_opaque() AS token, worker_pid() AS pid FROM source;
	SELECT count(DISTINCT id), count(DISTINCT token),
		bool_and(pid <> pg_backend_pid()) FROM drawn;
}),
	'300000|300000|t',
	'parallel workers repeat nothing');

like(
	$node->sql(
		'SELECT snowflake_next();
		 EXPLAIN (ANALYZE, WAL, FORMAT yaml) SELECT count(snowflake_next())
		 FROM (SELECT generate_series(1, 100000)) x'),
	qr/^(?!.*WAL Records: \d{3}).*WAL Records: \d/s,
	"IDs write no WAL but for the database's horizon, twice a second");

like(
	$node->messages_of(
		"SET statement_timeout = '100ms';
		 SELECT count(*) FROM (SELECT snowflake_batch(50000000000)) x"),
	qr/ERROR:  57014/,
	'a batch can be cancelled');
is($node->status('refusals'), 0, 'a cancel is no refusal');

done_testing();
