# Joining a fleet and leaving it.
use strict;
use warnings;

use Fleet;
use Manual;
use Scenario;
use Test::More;

sub join_fleet
{
	my ($node, $coordinator) = @_;

	$node->configure(coordinator => conninfo_of($coordinator), lease_ttl => '10min');
	return wait_for_lease($node);
}

sub leave_fleet
{
	my ($node) = @_;

	$node->configure(coordinator => undef);
	return $node->wait_for_sql("SELECT mode = 'embedded' FROM idgen_status");
}

scenario 'a running server joins, leaves and joins again' => sub {
	my $coordinator = coordinator();
	my $node = small_server('node');
	my $machine_id = $node->next_machine_id;
	my $load = load($node);
	my $other = member('other', $coordinator, conf => $THREE_IDS, pin => 2);

	$load->wait_for_ids;
	is($node->status('mode, lease_remaining') . keeper_pid($node),
		'embedded|', 'an embedded server has no keeper');
	join_fleet($node, $coordinator);
	$load->wait_for_ids(20);
	is($node->status('mode, machine_id'),
		"coordinator|$machine_id", 'it joins with its machine ID');

	leave_fleet($node);
	$load->wait_for_ids(20);
	is(lease_of($coordinator, $machine_id, 'valid_until'),
		'infinity', 'it leaves with it, for good');
	$node->wait_for_sql(
		"SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'idgen keeper'");
	is($load->stop, '', 'no call fails, and IDs rise throughout');

	$node->restart;
	draw_side_by_side($node, $other);
	is($node->next_machine_id, $machine_id, 'it keeps it through a restart');

	$load = load($node);
	$load->wait_for_ids;
	join_fleet($node, $coordinator);
	$load->wait_for_ids(20);
	is($load->stop, '', 'nor does a call fail as it joins again');
	is(lease_of($coordinator, $machine_id, 'isfinite(valid_until)'),
		't', 'with a lease that ends');
};

scenario 'joining with a machine ID that a member has' => sub {
	my $coordinator = coordinator();
	my $node = small_server('node');
	my $machine_id = $node->machine_id_of($node->draw);
	my $other = member('other', $coordinator,
		conf => "${THREE_IDS}idgen.machine_id = $machine_id");

	$other->draw;
	$node->configure(coordinator => conninfo_of($coordinator));
	if (pinned())
	{
		wait_for_failure($node, 'leased to another');
		$node->refuses('55006', qr/leased to another/, 'the pin must wait');
		$node->configure(machine_id => 2);
	}
	draw_side_by_side($node, $other);
	isnt($node->next_machine_id, $machine_id, 'it takes another');
};

scenario 'a mistyped coordinator can be taken back' => sub {
	my $node = coordinator('node');
	my $machine_id = $node->machine_id_of($node->draw);

	$node->configure(coordinator => conninfo_of($node) . ' dbname=typo');
	wait_for_failure($node, 'typo');
	$node->refuses('55000', qr/database "typo" does not exist/, 'IDs stop');
	$node->configure(coordinator => undef);
	is($node->machine_id_of($node->draw), $machine_id, 'and go on as before');
};

scenario 'leaving during an outage' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, fake_clock => 1);
	my $machine_id = $node->machine_id_of($node->draw);

	$coordinator->stop;
	$node->append_conf('postgresql.conf', "idgen.coordinator = ''");
	$node->reload_and_wait;
	wait_for_failure($node, 'failed');
	is($node->status('state, mode'), 'ready|leaving', 'the lease still applies');
	$node->draw;
	$node->clock->step(11 * 60);
	$node->refuses('55006', qr/ran out/, 'and ends');

	$coordinator->start;
	$node->wait_for_sql("SELECT mode = 'embedded' FROM idgen_status");
	is($node->machine_id_of($node->draw), $machine_id, 'it leaves when it can');
};

for my $remedy ('leave by a reload', 'take over')
{
	scenario "a restart without the setting; $remedy" => sub {
		my $coordinator = coordinator();
		my $node = server('node');

		join_fleet($node, $coordinator);
		my $machine_id = $node->machine_id_of($node->draw);
		$node->sql("LOAD 'idgen'; ALTER SYSTEM RESET idgen.coordinator");
		$node->restart;
		my $refusal = $node->refuses('55000', qr/left its fleet/, 'it is refused');

		if ($remedy eq 'take over')
		{
			$refusal->call('idgen_take_over');
		}
		else
		{
			$refusal->advises(qr/Set idgen.coordinator again and reload/);
			join_fleet($node, $coordinator);
			leave_fleet($node);
		}
		$node->restart;
		is($node->machine_id_of($node->draw), $machine_id, 'IDs flow again');
	};
}

automatic_scenario 'a coordinator takes over a machine ID that it has since lent' => sub {
	my $node = coordinator('coordinator', conf => $ONE_ID);

	$node->sql('CREATE DATABASE app');
	$node->sql('CREATE EXTENSION idgen', 'app');
	$node->configure(coordinator => conninfo_of($node), lease_ttl => '2s');
	wait_for_lease($node);
	$node->draw;
	$node->sql("LOAD 'idgen'; ALTER SYSTEM RESET idgen.coordinator");
	$node->restart;

	my $member = member('member', $node, conf => $ONE_ID);
	wait_for_lease($member);
	$member->draw;

	$node->refuses('55000', qr/left its fleet/, 'it was still a member');
	$node->fails('SELECT idgen_take_over()', '55000', qr/no machine ID is free/, 'its own lease table');
	like($node->messages_of('SELECT snowflake_next()', 'app'),
		qr/ERROR:  55000: no machine ID is free/, 'its other databases refuse too');
};

scenario 'a standby joins before its primary' => sub {
	my $coordinator = coordinator();
	my $primary = small_server('primary');
	my $machine_id = $primary->machine_id_of($primary->draw);
	my $standby = $primary->copy('standby', has_streaming => 1);

	# Of the others, all but one are taken.
	my $free = ($machine_id + 1) % 3;
	$coordinator->sql("SELECT idgen_lease_acquire('app', 'default machine=2', '1h',
		machine_id => ($machine_id + 2) % 3)");

	$standby->refuses('25006', qr/standby/, 'an embedded standby')
	  ->advises(qr/set idgen.coordinator/);
	$standby->configure(coordinator => conninfo_of($coordinator));
	$standby->wait_for_sql('SELECT last_renewal_at IS NOT NULL FROM idgen_status');
	give_own_machine_id($standby, $free);
	draw_side_by_side($primary, $standby);
	is($standby->next_machine_id, $free, "it avoids the primary's machine ID");
};

scenario 'a failover, after the primary has joined' => sub {
	my $coordinator = coordinator();
	my $primary = server('primary', conf => $ONE_ID);

	$primary->draw;
	join_fleet($primary, $coordinator);
	$primary->draw;
	my $standby = $primary->copy('standby', has_streaming => 1);
	$primary->stop;
	$standby->promote;
	ok($standby->draw, 'its embedded past does not hold the machine ID');
};

scenario 'a copy of a member that runs without a coordinator' => sub {
	my $coordinator = coordinator();
	my $node = small_server('node');

	join_fleet($node, $coordinator);
	$node->draw;
	my $copy = $node->copy('copy');
	$copy->configure(coordinator => undef);
	give_own_machine_id($copy, 2);
	draw_side_by_side($node, $copy);
};

automatic_scenario 'freeing the machine ID of a server that left for good' => sub {
	my $coordinator = coordinator();
	my $node = server('node', conf => $ONE_ID);
	my $heir = member('heir', $coordinator, conf => $ONE_ID);

	join_fleet($node, $coordinator);
	leave_fleet($node);
	$node->draw;
	$node->stop;
	wait_for_failure($heir, 'full');

	my ($sql) = examples('several-servers', 'Leaving a fleet');
	$coordinator->sql($sql =~ s/= 17/= 0/r);
	renew_now($heir);
	ok($heir->draw, "the manual's statement frees it");
	$heir->fails('SELECT idgen_take_over(0)', '22023', qr/coordinator chooses/,
		'a take-over is not the way');
};

done_testing();
