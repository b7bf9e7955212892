# Servers that lease their machine IDs: clones, restarts, regions and standbys.
use strict;
use warnings;

use Fleet;
use List::Util qw(uniq);
use Scenario;
use Test::More;
use Wait;

my $LEASES = "SELECT count(*) FROM idgen_leases WHERE kind = 'lease'";

automatic_scenario 'eight clones of one directory start together' => sub {
	my $coordinator = coordinator();
	my $image = member('image', $coordinator,
		conf => "idgen.layout = 'default machine=4'");

	# The image is taken with a live lease in its state file.
	$image->draw;
	$image->stop('immediate');
	my @clones = map { $image->blank_sibling("clone$_") } 'a' .. 'h';
	$_->init_by_cp($image) for @clones;
	$_->start for @clones;

	# All ask for their leases at the same moment.
	my $gate = $coordinator->background_psql('postgres');
	$gate->query_safe('BEGIN; LOCK idgen_catalog.leases');
	$_->status('state') for @clones;
	$coordinator->wait_for_sql('SELECT count(*) = 8 FROM pg_locks WHERE NOT granted');
	$gate->quit;

	is(load_side_by_side(\@clones, clients => 1), '', 'they draw at once');
	is(scalar uniq(map { $_->next_machine_id } @clones),
		8, 'under eight machine IDs');
	is($coordinator->sql($LEASES), 9, 'and none has the lease of the image');
};

scenario 'more restarts than machine IDs' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => $THREE_IDS);
	my $last = 0;

	for my $mode (qw(fast smart immediate fast crash fast))
	{
		my $id = $node->draw;

		cmp_ok($id, '>', $last, "IDs rise, before a stop that is $mode");
		$last = $id;
		$mode eq 'crash' ? $node->kill_and_wait : $node->stop($mode);
		is( $coordinator->sql("$LEASES AND expires_at > now()"),
			$mode =~ /fast|smart/ ? 0 : 1,
			'only a clean stop releases the lease');
		$node->start;
	}
	cmp_ok($node->draw, '>', $last, 'and after the last');
	is($coordinator->sql($LEASES), 1, 'one machine ID has served for all');
};

automatic_scenario 'a clean shutdown hands the machine ID on' => sub {
	my $coordinator = coordinator();
	my ($first, $second) =
	  map { member($_, $coordinator, conf => $ONE_ID, fake_clock => 1) } qw(first second);
	my $time = $first->time_of($first->draw);
	my $last_time = $first->time_of($first->next_id);

	$first->stop;
	is( lease_of($coordinator, 0, "valid_until - to_timestamp($last_time)"),
		'00:00:00.001', 'the lease ends with the tick of the last ID');

	$second->clock->set($time - 1);
	wait_for_lease($second);
	my $id = $second->draw_at($time);
	cmp_ok($second->time_of($id), '>', $last_time, 'and the next begins there');
};

scenario 'a copy while the lease is live' => sub {
	my $coordinator = coordinator();
	my $original = member('original', $coordinator, conf => $THREE_IDS);
	my $machine_id = $original->machine_id_of($original->draw);
	my $copy = $original->copy('copy');

	if (pinned())
	{
		wait_for_failure($copy, 'machine ID 1 is leased to another holder');
		$copy->refuses('55006', qr/"original\d+" .* has it until/, 'the same pin')
		  ->advises(qr/stop a server that holds a lease/);

		# A server that stops gives the coordinator only a second, which a busy machine can miss.
		wait_until 'the original has released its lease', sub {
			$original->stop;
			return 1 if !$coordinator->sql(
				"SELECT count(token_hash) FROM idgen_leases WHERE label LIKE 'original%'");
			$original->start;
			wait_for_lease($original);
			return 0;
		};
		wait_for_lease($copy);
		is($copy->machine_id_of($copy->draw), 1, 'it gets the pin unaided');
		return;
	}
	draw_side_by_side($original, $copy);
	$copy->stop;
	renew_now($original);
	is($original->next_machine_id, $machine_id, 'the original keeps its lease');
};

automatic_scenario 'regions, each with a coordinator' => sub {
	my @coordinators = map { coordinator("coordinator$_") } qw(a b);
	my $layout = "idgen.layout = 'default machine=2 region=1'\n";
	my @nodes = map {
		member("node$_", $coordinators[ $_ / 2 ],
			conf => $layout . 'idgen.region = ' . int($_ / 2))
	} 0 .. 3;
	my $last = pop @nodes;

	draw_side_by_side(@nodes);
	is_deeply(
		[ map { $_->sql('SELECT region FROM snowflake_decode(snowflake_next())') } @nodes ],
		[ 0, 0, 1 ], 'IDs carry their region');

	wait_for_failure($last, 'full');
	$last->refuses('55006', qr/region 1 is full. .* 2 to 2,/,
		'the highest machine ID is not leased');

	$nodes[0]->stop;
	$last->configure(region => 0, coordinator => conninfo_of($coordinators[0]));
	is($last->sql('SELECT region FROM snowflake_decode(snowflake_next())'),
		0, 'a server moves to another region by a reload');
};

scenario 'a hot standby, through its promotion' => sub {
	my $coordinator = coordinator();
	my $primary = member('primary', $coordinator, conf => $THREE_IDS);
	$primary->draw;
	my $standby = $primary->copy('standby', has_streaming => 1);

	$standby->configure(machine_id => 2) if pinned();
	my $machine_id = $standby->next_machine_id;
	is($standby->status('state, mode'), 'ready|coordinator', 'a standby is ready');
	isnt($machine_id, $primary->next_machine_id, 'under a lease of its own');

	my @loads = map { load($_) } $primary, $standby;
	$_->wait_for_ids(20) for @loads;
	$standby->promote;
	$_->wait_for_ids(100) for @loads;
	is($_->stop, '', 'no call fails') for @loads;
	is($standby->next_machine_id, $machine_id, 'it keeps its machine ID');

	# Each client may add the row before another's has committed.
	is( $standby->sql(
			'SELECT DISTINCT kind
			 FROM idgen_leases JOIN idgen_status USING (machine_id, holder)'),
		'member', 'and records it, now that it can');
};

scenario 'a coordinator that leases from itself' => sub {
	my $coordinator = coordinator('coordinator', conf => $THREE_IDS);
	my $machine_id = $coordinator->machine_id_of($coordinator->draw);
	my $other = member('other', $coordinator, conf => $THREE_IDS, pin => 2);

	isnt($other->next_machine_id, $machine_id, 'its embedded ID is not leased');
	$coordinator->configure(coordinator => conninfo_of($coordinator));
	draw_side_by_side($coordinator, $other);
	is($coordinator->status('mode, machine_id'),
		"coordinator|$machine_id", 'it joins with that ID');

	$coordinator->restart;
	renew_now($other);
	draw_side_by_side($coordinator, $other);
	is($coordinator->sql($LEASES), 2, 'and resumes its lease after a restart');
};

automatic_scenario 'a server with another layout' => sub {
	my $coordinator = coordinator();
	my $first = member('first', $coordinator);
	my $second = member('second', $coordinator, conf => $THREE_IDS);

	$first->draw;
	wait_for_failure($second, 'layout differs');
	$second->refuses('55000', qr/leases are under ".* machine=10 /, 'it is refused');

	$coordinator->configure(layout => 'default machine=2');
	$coordinator->sql('SELECT idgen_accept_layout()');
	renew_now($second);
	ok($second->draw, 'until the coordinator accepts that layout');

	renew_now($first);
	like($first->status('last_renewal_error'),
		qr/layout differs/, 'leases under the old one are not renewed');
	$first->configure(layout => 'default machine=2');
	$first->sql('SELECT idgen_accept_layout()');
	draw_side_by_side($first, $second);
};

done_testing();
