# A coordinator that has run 0.1.0 keeps its leases and its grants.
use strict;
use warnings;

use Fleet;
use Installation;
use PostgreSQL::Test::Utils;
use Releases;
use Scenario;
use Test::More;

my $RELEASE = '0.1.0';
my $TOKEN = "'00000000-0000-0000-0000-000000000001'";
my $RENEW = "SET ROLE idgen_keeper; SELECT machine_id FROM idgen_lease_renew($TOKEN)";

if (my $reason = why_unbuildable($RELEASE))
{
	plan skip_all => $reason;
}

sub is_coordinator
{
	my ($node, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($node->sql($RENEW), 7, "$name: the keeper renews with its old token");
	return is(
		$node->sql(
			q{SELECT has_function_privilege('public', oid, 'EXECUTE'), count(*),
				count(*) FILTER (WHERE has_function_privilege('idgen_keeper', oid, 'EXECUTE'))
			FROM pg_proc WHERE proname LIKE 'idgen\_lease\_%' GROUP BY 1}),
		'f|4|3', "$name: it has its three functions, and others have none");
}

sub restored
{
	my ($name, $dump) = @_;
	my $node = server($name, empty => 1);

	$node->start;
	$node->sql("CREATE ROLE idgen_keeper; $dump");
	return $node;
}

automatic_scenario 'an update, dumps and pg_upgrade' => sub {
	install_package($RELEASE);
	my $node = coordinator();
	my @pg_dump = ('pg_dump', $node->connstr('postgres'));

	# 0.1.0 could have several rows for a machine ID, as after two restores.
	$node->sql("SELECT idgen_lease_acquire('app', 'default', '1h', machine_id => 7, token => $TOKEN), idgen_lease_hold('0');
		CREATE TEMP TABLE earlier AS TABLE idgen_leases;
		UPDATE earlier SET valid_until = valid_from, token_hash = NULL;
		CREATE TEMP TABLE later AS TABLE idgen_leases;
		TRUNCATE idgen_leases;
		INSERT INTO idgen_leases TABLE earlier UNION ALL TABLE later UNION ALL TABLE earlier");
	my ($old_dump) = run_command(\@pg_dump);

	$node->stop;
	restore_installation();
	$node->start;
	$node->fails($RENEW, '55006', qr/has not been updated/, 'before the update')
	  ->advises(qr/ALTER EXTENSION idgen UPDATE/);
	$node->sql('ALTER EXTENSION idgen UPDATE');
	is_coordinator($node, 'updated');
	is_coordinator(restored('from_old', $old_dump), 'from a dump of 0.1.0');
	is_coordinator(restored('from_new', (run_command(\@pg_dump))[0]), 'from a dump after the update');

	my $upgraded = server('upgraded', empty => 1);
	$node->stop;
	ok($upgraded->upgrade_from($node), 'pg_upgrade');
	$upgraded->start;
	is_coordinator($upgraded, 'after pg_upgrade');

	my $member = member('member', $upgraded);
	isnt($member->machine_id_of($member->draw), 7, 'a server gets another machine ID from it');
};

done_testing();
