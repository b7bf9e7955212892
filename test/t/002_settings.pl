# Settings: reloads, changes of layout, and preloading.
use strict;
use warnings;

use IdgenNode;
use Test::More;

my $node = IdgenNode->create('main', conf => 'idgen.machine_id = 5');
my $draw = 'SELECT machine_id FROM snowflake_decode(snowflake_next())';
my $session = $node->background_psql('postgres');

# A reload reaches running sessions, and IDs go on ascending.
my $last = $session->query_safe('SELECT snowflake_next()');
$node->configure(machine_id => 3);
cmp_ok($session->query_safe('SELECT snowflake_next()'),
	'>', $last, 'a lower machine ID starts above the last ID');
is($session->query_safe($draw), 3, 'a running session uses the new pin');

$node->configure(machine_id => 1024);
$node->refuses('22023', qr/1024 does not fit.*0 to 1023/s, 'a wide pin');
$node->configure(machine_id => -1, region => 32);
$node->refuses('22023', qr/32 does not fit.*0 to 31/s, 'a wide region');
$node->configure(region => 17);
is($node->next_machine_id >> 5, 17, 'a region confines the machine ID');
$node->configure(region => undef);
is($node->next_machine_id >> 5, 17, 'a setting can be reset');

my $spread = q{
	SELECT count(DISTINCT snowflake_next() % 16) FROM generate_series(1, 100) n
	WHERE pg_sleep(0.002 + 0 * n) IS NOT NULL};
cmp_ok($node->sql($spread), '>', 8, 'ticks start at a random sequence');
$node->configure(sequence_start => 'zero');
is($node->sql($spread), 1, 'unless they are to start at 0');
$node->configure(sequence_start => undef);

like(
	$node->messages_of("LOAD 'idgen'; ALTER SYSTEM SET idgen.layout = 'time=64'"),
	qr/ERROR:  22023: .*DETAIL:.*out of range.*HINT:/s,
	'a bad layout is explained');
$node->configure(layout => 'mastodon');
$node->refuses('22023', qr/no machine bits/, 'mastodon');

# A change of layout, with a standby that reads.
$node->configure(layout => undef);
$node->sql('CREATE DATABASE other TEMPLATE template0');
$node->sql('CREATE EXTENSION idgen; SELECT snowflake_next()', 'other');
my $standby = $node->copy('standby', has_streaming => 1);
my $reader = $standby->background_psql('postgres', on_error_stop => 0);
my $read = "SELECT snowflake_time(0) \\gset\n\\echo :SQLSTATE";
is($reader->query($read), '00000', 'a standby reads');

my $tiny = 'default machine=20 sequence=2';
$last = $node->next_id;
$node->configure(layout => $tiny);
$node->refuses('55000', qr/idgen_accept_layout/, 'a new layout');
like($node->messages_of('SELECT snowflake_time(0)'),
	qr/ERROR:  55000/, 'readers refuse too');
is($node->sql("SELECT snowflake_time(0, 'default') < now()"),
	't', 'unless they are given a layout');
is($node->messages_of('SELECT idgen_accept_layout()'), '', 'it is accepted');
cmp_ok($node->next_id('other'), '>', $last, 'for every database');

$node->wait_for_catchup($standby);
is($reader->query($read), '55000', 'the standby will not misread new IDs');
like(
	$standby->messages_of('SELECT snowflake_time(0)'),
	qr/HINT:  Set idgen.layout/,
	'its hint is to follow the primary');
$standby->configure(layout => $tiny);
is($reader->query($read), '00000', 'and reads again with the new setting');
$reader->quit;
$standby->stop;

$node->configure(layout => 'js53', region => undef);
like($node->messages_of('SELECT idgen_accept_layout()'),
	qr/WARNING: .*can repeat/, 'a layout with lower IDs gives a warning');
cmp_ok($session->query_safe('SELECT snowflake_next()'),
	'<', 2**53, 'a running session uses it');
$session->quit;

# session_preload_libraries warns at login, and lets the user in.
$node->append_conf('postgresql.conf', 'session_preload_libraries = idgen');
$node->configure(machine_id => 16);
like($node->messages_of('SELECT 1'),
	qr/^WARNING:  idgen is refusing .* 16 does not fit/, 'a login warns');
is($node->messages_of('SELECT 1', 'template1'), '', 'only where idgen is used');
$node->configure(machine_id => 15);
is($node->messages_of('SELECT 1'), '', 'and only when it refuses');

my $locker = $node->background_psql('postgres');
$locker->query_safe('BEGIN; LOCK idgen_catalog.claims');
is($node->status('state'), 'waiting', 'neither login nor status waits for a lock');
$locker->quit;
$node->stop;

$node =
  IdgenNode->create('preloaded', conf => 'shared_preload_libraries = idgen');
is($node->sql("SELECT count(*) FROM pg_shmem_allocations WHERE name = 'idgen'"),
	1, 'preloading reserves the memory');

done_testing();
