# Clients that list servers from several regions.
use strict;
use warnings;

use Fleet;
use Scenario;
use Test::More;

# Two workers a region, so that only the region keeps some servers' IDs apart.
sub region
{
	my ($number) = @_;
	return (conf => "idgen.layout = 'default machine=3 region=2'\nidgen.region = $number\n");
}

# Whose IDs these are, as region/worker, once for each unbroken run.
sub route_of
{
	my ($node, $ids) = @_;
	return $node->sql(
		"SELECT string_agg(server, ' ' ORDER BY n) FROM (
			SELECT n, server, lag(server) OVER (ORDER BY n) AS previous
			FROM unnest('{@{[ join ',', @$ids ]}}'::bigint[]) WITH ORDINALITY AS ids (id, n),
				snowflake_decode(id), format('%s/%s', region, worker) AS server) AS steps
		WHERE server IS DISTINCT FROM previous");
}

automatic_scenario 'a server is killed, and then its whole region' => sub {
	my $eu_coordinator = coordinator('eu_coordinator');
	my $us_coordinator = coordinator('us_coordinator');
	my $eu_primary = member('eu_primary', $eu_coordinator, region(1));
	my $eu_standby = $eu_primary->copy('eu_standby', has_streaming => 1);
	my $us = member('us', $us_coordinator, region(2), ttl => '20s');

	# These draw in the same ticks as each server of the other region in turn.
	my $locals = load($us);
	$locals->wait_for_ids;

	my $clients = load($eu_primary, fallbacks => [ $eu_standby, $us ]);
	$clients->wait_for_ids(100);
	my $first = $eu_primary->status('machine_id % 2');

	$eu_primary->kill_and_wait(everything => 1);
	$clients->wait_for_ids(100);
	my $second = $eu_standby->status('machine_id % 2');
	isnt($second, $first, 'the standby has a machine ID of its own');

	$_->kill_and_wait(everything => 1) for $eu_coordinator, $eu_standby;
	$clients->wait_for_ids(100);
	my $third = $us->status('machine_id % 2');

	# The other region needs nothing from the dead one, not even to renew.
	wait_for_renewal($us);
	$clients->wait_for_ids;

	is($clients->stop, 'lost', 'the clients lose connections, and meet no other error');
	is_deeply(
		[ map { route_of($us, $_) } $clients->ids ],
		[ ("1/$first 1/$second 2/$third") x 2 ],
		'each gets IDs from its server, then from its region, then from the other');
	is($locals->stop, '', 'clients in the other region notice nothing');
};

done_testing();
