# A session whose settings are not the server's must not speak for the server.
use strict;
use warnings;

use IdgenNode;
use Test::More;

my $node = IdgenNode->create('main', fake_clock => 1,
	conf => 'idgen.machine_id = 5');
my $draw = 'SELECT machine_id FROM snowflake_decode(snowflake_next())';

sub add_to_file_and_reload
{
	$node->append_conf('postgresql.conf', $_) for @_;
	return $node->reload_and_wait;
}

{
	local $ENV{PGOPTIONS} = '-c idgen.machine_id=9';
	$node->refuses('55000', qr/server's value of idgen.machine_id/, 'PGOPTIONS');
}

is( $node->sql(
		q{
	CREATE TABLE source WITH (parallel_workers = 1) AS SELECT 1 AS n;
	CREATE FUNCTION wrapped() RETURNS bigint LANGUAGE plpgsql PARALLEL SAFE
		AS 'BEGIN RETURN snowflake_next(); END';
	SET parallel_setup_cost = 0;
	SET parallel_tuple_cost = 0;
	SELECT wrapped() >> 12 & 1023 FROM source}),
	5,
	'the library can first be loaded inside a parallel query');

is($node->sql("SET idgen.machine_id = 9; $draw"), 5, 'SET has no effect');
for my $value (9, '')
{
	$node->reload_and_wait;
	local $ENV{PGOPTIONS} = "-c idgen.machine_id=$value";
	is($node->next_machine_id, 5, "PGOPTIONS '$value' gets the server's value");
	like($node->status('detail'), qr/misplaced value/, 'as the status says');
}

# An idle session reads the file only when it wakes, and so can miss a value.
my $idle = $node->background_psql('postgres');
$idle->query_safe("LOAD 'idgen'");
add_to_file_and_reload('idgen.machine_id = 7');
is($node->next_machine_id, 7, 'a new pin');
add_to_file_and_reload("idgen.machine_id = '8x'");
$node->clock->step(-3600);
is($idle->query('SELECT machine_id FROM idgen_status'),
	7, 'a step back does not make a stale value look new');
$node->clock->step(3600);
is($idle->query($draw), 7, 'an invalid value does not bring back an old one');
is($node->next_machine_id, 7, 'nor does it drop the pin');

add_to_file_and_reload('idgen.machine_id = -1', 'idgen.region = 9');
is($node->next_machine_id >> 5, 9, 'a region');
add_to_file_and_reload('idgen.region = nine');
is($idle->query('SELECT free_machine_ids FROM idgen_status'),
	31, 'an invalid value does not bring back the default');
add_to_file_and_reload('idgen.region = -1');
$idle->quit;

add_to_file_and_reload('idgen.machine_id = 3', 'idgen.region = any');
is($node->next_machine_id, 3, 'one invalid setting does not hide another');

# With nothing in shared memory to fall back on, it is an error until mended.
$node->stop;
$node->start;
$idle = $node->background_psql('postgres', on_error_stop => 0);
is($idle->query("$draw;\n\\echo :SQLSTATE"), '55000', 'invalid from the start');
add_to_file_and_reload('idgen.region = -1');
is($idle->query($draw), 3, 'a reload mends that session too');
$idle->quit;

$idle = $node->background_psql('postgres');
add_to_file_and_reload('idgen.machine_id = 4');
is($node->next_machine_id, 4, 'another new pin');
$node->append_conf('postgresql.conf', 'no_such_setting = 1');
is($idle->query($draw), 4, 'a session that could not reload follows the server');
$idle->quit;
$node->stop;

# An absent line and an invalid one both leave a session with the default.
$node = IdgenNode->create('removed');
$idle = $node->background_psql('postgres');
$idle->query_safe("LOAD 'idgen'");
$node->configure(region => 9);
is($node->next_machine_id >> 5, 9, 'a region that an idle session misses');
$node->append_conf('postgresql.auto.conf', 'IDGEN.Region = nine');
$node->reload_and_wait;
is($idle->query('SELECT free_machine_ids FROM idgen_status'),
	31, 'an invalid line counts in any file and letter case');
$node->configure(region => undef);
is($idle->query('SELECT free_machine_ids FROM idgen_status'),
	1022, 'but that session passes on its removal');
$idle->quit;

# The settings that cannot repeat an ID are no reason to refuse one.
$node->append_conf('postgresql.conf', 'idgen.sequence_start = rand');
$node->restart;
like($node->messages_of('SELECT snowflake_next()'),
	qr/\A(?!.*ERROR).*WARNING: .*idgen.sequence_start/s, 'an invalid one is only a warning');
$node->stop;

# With preloading, the postmaster itself can lose a value.
$node = IdgenNode->create('preloaded', fake_clock => 1,
	conf => "shared_preload_libraries = idgen\nidgen.region = x");
$node->refuses('55000', qr/value of idgen.region/, 'invalid at the start');
$node->adjust_conf('postgresql.conf', 'idgen.region', undef);
add_to_file_and_reload('idgen.machine_id = 5');
is($node->next_machine_id, 5, 'removing the line mends it');

add_to_file_and_reload('idgen.machine_id = 6');
is( $node->sql(
		'CREATE TABLE source WITH (parallel_workers = 1) AS SELECT 1 AS n;
		 SET parallel_setup_cost = 0;
		 SET parallel_tuple_cost = 0;
		 SET parallel_leader_participation = off;
		 SELECT snowflake_next() >> 12 & 1023 FROM source'),
	6,
	'a parallel worker can be the first to see a reload');

$idle = $node->background_psql('postgres');
$node->reload_and_wait;
$node->append_conf('postgresql.conf', 'idgen.machine_id = 11');
$idle->query_safe($draw);
is($node->next_machine_id, 6, 'a new session undoes an edit that was not reloaded');
$idle->quit;

# Such a session dates its own start only when it first calls idgen.
$idle = $node->background_psql('postgres');
my $started_ms = $idle->query_safe(
	'SELECT ceil(extract(epoch FROM backend_start) * 1000)
	 FROM pg_stat_activity WHERE pid = pg_backend_pid()');
add_to_file_and_reload('idgen.machine_id = 7');
is($node->next_machine_id, 7, 'a pin that an idle session misses');
add_to_file_and_reload("idgen.machine_id = '8x'");
$node->clock->freeze_at_ms($started_ms);
is($idle->query('SELECT machine_id FROM idgen_status'),
	7, 'a step back does not make that session look new');
$idle->quit;

done_testing();
