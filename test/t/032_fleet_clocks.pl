# Members that are paused, cloned with their memory, or have a wrong clock.
use strict;
use warnings;

use Fleet;
use Scenario;
use Test::More;

my $YEAR = 365 * 86400;

sub two_members_for_one_id
{
	my ($coordinator, %options) = @_;
	return member('first', $coordinator, %options, conf => $ONE_ID, fake_clock => 1),
	  member('second', $coordinator, conf => $ONE_ID, fake_clock => 1);
}

for my $skew (0, 300, -300)
{
	scenario "a server is frozen past its lease, with a clock $skew s ahead" => sub {
		my $coordinator = coordinator();
		my ($sleeper, $heir) = two_members_for_one_id($coordinator, ttl => '2s');

		$sleeper->clock->step($skew);
		my $load = load($sleeper);
		$load->wait_for_ids(100);
		my $time = $sleeper->time_of($sleeper->draw);
		$sleeper->freeze;
		$coordinator->wait_for_sql('SELECT expires_at < now() FROM idgen_leases');

		# The heir's clock runs through the sleeper's IDs, and then the other way.
		wait_for_lease($heir);
		$heir->draw_at($time) if $skew > 0;
		$time = $heir->time_of($heir->draw);
		my $heir_load = load($heir);
		$heir_load->wait_for_ids;
		$sleeper->clock->set($time);
		$sleeper->thaw;

		wait_for_failure($sleeper, 'full|leased to another');
		$load->wait_for('55006');
		$sleeper->refuses('55006', qr/no lease/, 'it wakes without a lease');
		$heir_load->wait_for_ids(100);
		is($heir_load->stop, '', 'the heir is not disturbed');

		$heir->stop;
		$load->wait_for_ids;
		is($load->stop, '55006', 'and the sleeper goes on after it');
	};
}

automatic_scenario 'clocks that are minutes apart' => sub {
	my $coordinator = coordinator();
	my @nodes =
	  map { member($_, $coordinator, conf => $THREE_IDS, fake_clock => 1, ttl => '1min') }
	  qw(behind right ahead);

	$nodes[$_]->clock->step(($_ - 1) * 600) for 0 .. 2;
	draw_side_by_side(@nodes);
	is($_->status("lease_remaining BETWEEN '30s' AND '1min'"),
		't', 'each has a whole lease by its own clock') for @nodes;
};

scenario 'a server that is a year ahead' => sub {
	my $coordinator = coordinator('coordinator', fake_clock => 1);
	my ($node, $other) = two_members_for_one_id($coordinator);

	$node->clock->step($YEAR);
	wait_for_failure($node, 'clock');
	$node->refuses('55000', qr/too far from the coordinator's. It is 3153\d+ s ahead/,
		'gets no lease')->advises(qr/Correct this server's clock/);

	$node->clock->correct;
	wait_for_lease($node);
	$node->draw;

	$node->clock->step($YEAR);
	wait_for_failure($node, 'clock');
	$node->refuses('55000', qr/ran out/, 'nor a renewal');
	$node->stop;
	is($coordinator->sql("SELECT valid_until < now() + '10min' FROM idgen_leases"),
		't', 'its lease ends as it would have');

	$coordinator->clock->step(600);
	$other->clock->step(600);
	ok($other->draw, 'and then its machine ID serves another');
};

scenario 'a step back of an hour' => sub {
	my $node = member('node', coordinator(), fake_clock => 1, ttl => '3s', conf => "idgen.layout = 'default sequence=0'");
	my $machine_id = $node->next_machine_id;

	# With one ID to a tick, these clients use up a lease as fast as time passes.
	my $load = load($node, clients => 4);
	$load->wait_for_ids;
	my $until = $node->status('now() + lease_remaining');
	$node->clock->step(-3600);
	$node->wait_for_sql("SELECT snowflake_time(last_id) > '$until' FROM idgen_status");
	is($load->stop, '', 'IDs go on rising, past the end of the old lease');

	for my $method (qw(restart crash_and_start))
	{
		my $last = $node->status('last_id');

		$node->$method;
		cmp_ok($node->draw, '>', $last, "and after $method");
	}
	is($node->status('machine_id, refusals, failed_renewals'), "$machine_id|0|0", 'under the same machine ID');
};

automatic_scenario 'a failover to a member whose clock is an hour behind' => sub {
	my $primary = member('primary', coordinator(), ttl => '1min');
	my $standby = $primary->copy('standby', has_streaming => 1, fake_clock => 1);

	$standby->clock->step(-3600);
	$primary->draw;
	my $last = $primary->status('last_id');
	$primary->wait_for_catchup($standby);
	cmp_ok($standby->draw, '<', $last, 'a standby goes by its own clock');
	$standby->promote;
	cmp_ok($standby->draw, '>', $last, 'once promoted, it goes on above the primary');
};

automatic_scenario 'a database that is ahead of the lease, during an outage' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator);

	$node->sql('CREATE DATABASE scratch TEMPLATE postgres');
	my $load = load($node);
	$load->wait_for_ids;
	$coordinator->stop('immediate');

	# As a restore from a server that was half an hour ahead would.
	$node->sql("SELECT setval('idgen_catalog.snowflake_horizon', hlc_next() + (1800000::bigint << 16) & -65536)",
		'scratch');
	cmp_ok($node->time_of($node->draw(undef, 'scratch')), '<', time + 600, 'its order gives way');
	$load->wait_for_ids(10);
	is($load->stop, '', 'and no database stops');
};

automatic_scenario 'a server joins with IDs that no lease can reach' => sub {
	my $node = server('node', fake_clock => 1);

	$node->clock->step($YEAR);
	my $future = $node->draw;
	$node->clock->correct;
	$node->configure(coordinator => conninfo_of(coordinator()));
	cmp_ok($node->draw, '<', $future, 'it returns to the clock');
};

automatic_scenario 'a clock that leaps half an hour and comes back' => sub {
	my $coordinator = coordinator();
	my $primary = member('primary', $coordinator, conf => $THREE_IDS);
	my $node = $primary->copy('standby', has_streaming => 1, fake_clock => 1);
	my $spoilt = $node->machine_id_of($node->draw);

	$node->clock->step(1800);
	is($node->machine_id_of($node->draw), $spoilt, 'the lease follows the leap');
	$node->clock->correct;
	is($node->machine_id_of($node->draw), $spoilt, 'IDs go on from there');
	isnt($node->sql('SELECT idgen_switch_machine_id()'), $spoilt, 'a switch exchanges the lease, on a standby too');
	is($node->status("ahead_by < '1min'"), 't', 'and returns to the clock');
	draw_side_by_side($node, $primary);
	isnt($primary->next_machine_id, $spoilt, 'others keep off that machine ID');
};

automatic_scenario 'a switch that cannot be made' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => $ONE_ID);
	my $switch = 'SELECT idgen_switch_machine_id()';

	$node->draw;
	$node->messages_of($switch);
	wait_for_lease($node);
	ok($node->draw, 'in a full fleet, the server gets its machine ID back');

	$coordinator->stop;
	$node->fails($switch, '55006', qr/connection to server/, 'in an outage');
	ok($node->draw, 'it keeps its lease');
};

# What a clone of the server's memory would send at its next renewal.
sub renewal_by_clone
{
	my ($node) = @_;
	my $token = token_of($node);

	return "SET ROLE idgen_keeper;
		SELECT valid_until FROM idgen_lease_renew('$token', next_token => gen_random_uuid())";
}

scenario 'two holders present one lease' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => $THREE_IDS);
	my $machine_id = $node->machine_id_of($node->draw);
	my $renewal = renewal_by_clone($node);

	renew_now($node);
	$coordinator->fails($renewal, '42704', qr/no lease has this token/,
		'the clone loses if it calls second');

	my $load = load($node);
	$load->wait_for_ids;
	$coordinator->sql(renewal_by_clone($node));
	renew_now($node);
	ok($node->log_contains(qr/has lost its lease/), 'and so does the server');
	if (pinned())
	{
		$node->refuses('55006', qr/machine ID 1 is leased to another/, 'it stops');
		return;
	}
	$load->wait_for_ids;
	is($load->stop, '', 'with no failed call');
	isnt($node->next_machine_id, $machine_id, 'it moves to another machine ID');
	is($coordinator->sql("SELECT count(*) FROM idgen_leases WHERE kind = 'hold'"),
		0, 'and the coordinator does not take that for a restore');
};

done_testing();
