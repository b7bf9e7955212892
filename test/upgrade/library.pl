# A package upgrade with no restart: a new library meets the old one's memory.
use strict;
use warnings;

use Fleet;
use Installation;
use Scenario;
use Test::More;

my $RESTART = qr/^Restart the server/;
my %NEW_LIBRARY = ('another version' => 'other-version', 'another size' => 'other-size');

# Each way into shared memory.
my @CALLS = (
	'snowflake_next()', 'snowflake_batch(2)', 'snowflake_after(1)', 'snowflake_time(1)',
	'uuid_v7_next()', 'ulid_next()', 'hlc_next()', 'lamport_next()', "ticket_next('numbers')",
	'idgen_take_over()', 'idgen_switch_machine_id()', 'idgen_accept_layout()', 'idgen_reset_hlc()',
	"idgen_lease_acquire('holder', 'default', '1min')");

sub upgrade_package
{
	my ($kind) = @_;
	return install_library('idgen', $NEW_LIBRARY{$kind});
}

sub upgrade_scenario
{
	my ($name, $body) = @_;

	automatic_scenario $name, $body;
	return restore_installation();
}

upgrade_scenario 'a library with the same shared memory' => sub {
	my $node = server('main');
	my $old = load($node);

	$old->wait_for_ids;
	install_library('idgen', 'same-memory');
	draw_side_by_side($node);
	is($old->stop, '', 'old and new sessions share the generator');
};

for my $kind (sort keys %NEW_LIBRARY)
{
	upgrade_scenario "a library whose memory has $kind" => sub {
		my $node = server('main');
		my $old = load($node);
		my $machine_id = $node->next_machine_id;

		$node->sql("CREATE SEQUENCE numbers; SELECT ticket_next('numbers')");
		$old->wait_for_ids;
		upgrade_package($kind);

		my $wrong_size = $node->pg_version->major >= 19 ? 'created with different size' : 'size is wrong';
		$node->fails("SELECT $_", '55000', qr/version|$wrong_size/, $_)->advises($RESTART) for @CALLS;
		like($node->status('state, detail'), qr/^refusing\|.*Restart the server/s, 'the status says so too');
		is($node->sql("SELECT uuid_v4_opaque() IS NOT NULL, snowflake_time(0, 'default') = '2025-01-01 UTC'"),
			't|t', 'what needs no shared memory works');

		$node->sql("ALTER SYSTEM SET session_preload_libraries = 'idgen'");
		$node->reload_and_wait;
		like($node->messages_of('SELECT'), qr/^WARNING: .*HINT:  Restart the server/s, 'a login only warns');

		$old->wait_for_ids;
		is($old->stop, '', 'old sessions go on');
		$node->restart;
		is($node->next_machine_id, $machine_id, 'a restart cures it');
	};
}

# It stands for a server on which others have used up the spare memory.
upgrade_scenario 'a library that needs more memory than is spare' => sub {
	install_library('idgen', 'huge');
	my $node = server('main');

	$node->refuses('53200', qr/not enough shared memory/, 'loaded on demand')
	  ->advises(qr/Add idgen to shared_preload_libraries/);
	$node->append_conf('postgresql.conf', 'shared_preload_libraries = idgen');
	$node->restart;
	ok($node->draw, 'preloading reserves it');
};

upgrade_scenario 'a preloaded library' => sub {
	my $node = member('member', coordinator(), conf => 'shared_preload_libraries = idgen');
	my $first = $node->draw;

	upgrade_package('another version');
	$node->sql('SELECT pg_terminate_backend(' . keeper_pid($node) . ', 60000)');
	renew_now($node);
	cmp_ok($node->draw, '>', $first, 'new sessions and keepers run the old one');
};

upgrade_scenario 'a new keeper' => sub {
	my $node = member('member', coordinator());
	my $machine_id = $node->next_machine_id;

	upgrade_package('another version');
	$node->sql('SELECT pg_terminate_backend(' . keeper_pid($node) . ')');
	$node->wait_for_log(qr/shared memory has version .*\n.*HINT:  Restart the server/);
	$node->restart;
	is($node->next_machine_id, $machine_id, 'it asks for a restart, and then resumes its lease');
};

upgrade_scenario 'a new idgen_libpq' => sub {
	my $node = server('main');

	$node->draw;
	install_library('idgen_libpq', 'other-version');
	$node->fails("LOAD 'idgen'; ALTER SYSTEM SET idgen.coordinator = 'host=/nowhere'",
		'55000', qr/idgen_libpq has version/, 'joining a fleet')->advises(qr/restart the server/);
	ok($node->draw, 'an embedded server goes on');
};

upgrade_scenario 'SQL that is newer than the library' => sub {
	my $node = server('main');
	my $remedy = qr/restart the server.*ALTER EXTENSION idgen UPDATE/i;

	$node->draw;
	for my $case (
		[ idgen_status => '', '' ],
		[ snowflake_decode => 'bigint,', 1 ],
		[ idgen_lease_acquire => 'text, snowflake_layout, interval, int, int, timestamptz, uuid, text, int[], timestamptz,',
			"'holder', 'default', '1min'" . ', NULL' x 7 ])
	{
		my ($function, $parameters, $arguments) = @$case;

		$node->fails(
			"CREATE FUNCTION newer($parameters OUT a text, OUT b text) AS 'idgen', '$function' LANGUAGE C;
			 SELECT newer($arguments)", '55000', qr/does not match/, $function)->advises($remedy);
	}
	$node->fails(
		"CREATE FUNCTION newer(regclass, name, boolean) RETURNS TABLE (a text, b text, c text)
			AS 'idgen', 'idgen_adopt' LANGUAGE C;
		 CREATE TABLE unadopted (id int);
		 SELECT newer('unadopted', 'id', true)", '55000', qr/does not match/, 'idgen_adopt')->advises($remedy);
	$node->sql('ALTER TABLE idgen_leases ADD newer text');
	$node->refuses('55000', qr/has been altered/, 'a new column')->advises($remedy);
};

done_testing();
