# Physical copies that run beside their originals.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

scenario 'cp -a' => sub {
	my $original = small_server('original');
	my $machine_id = $original->machine_id_of($original->draw);

	$original->stop;
	my $copy = $original->blank_sibling('copy');
	$copy->init_by_cp($original);
	$_->start for $original, $copy;

	# Only the state file can tell the copy that it is one.
	$copy->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
	give_own_machine_id($copy, 2);
	draw_side_by_side($original, $copy);
	is($original->next_machine_id, $machine_id, 'the original keeps its own');
};

scenario 'pg_basebackup' => sub {
	my $original = small_server('original');
	my $load = load($original);

	$load->wait_for_ids;
	my $copy = $original->copy('copy');
	is($load->stop, '', 'clients go on meanwhile');
	command_ok([ 'pg_verifybackup', $original->backup_dir . '/copy' ],
		'the backup is sound');

	if (pinned())
	{
		my $refusal = $copy->refuses('55000', qr/held by another/, 'the copy');
		like($refusal->detail, qr/"original\d+"/, 'it names the holder');
		like(
			$refusal->hint,
			qr/idgen.machine_id.*idgen_take_over/,
			'the hint offers a new pin first');
		$refusal->pin(2);
	}
	draw_side_by_side($original, $copy);
};

scenario 'a moved data directory' => sub {
	my $node = small_server('main', fake_clock => 1);
	my $first = $node->draw;
	my %seen;

	# An automatic server has three machine IDs, and then reuses them.
	for my $move (1 .. 4)
	{
		my $from = readlink($node->data_dir) // $node->data_dir;

		$node->stop;
		rename $from, "$from.moved" or die "rename: $!";
		unlink $node->data_dir;
		symlink "$from.moved", $node->data_dir or die "symlink: $!";
		$node->start;
		$node->clock->step(3);
		$seen{ $node->machine_id_of($node->draw) } = 1;
	}
	is(scalar keys %seen, pinned() ? 1 : 3, 'it never runs out of machine IDs');
	is( !!$node->log_contains(qr/LOG:  idgen keeps machine ID 1 although/),
		!!pinned(),
		'a pin that is kept is logged');

	my $last = $node->status('last_id');
	$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
	$node->restart;
	cmp_ok($node->draw_at($node->time_of($first)), '>', $last, 'the horizon has moved with it');
};

scenario 'CREATE DATABASE ... TEMPLATE' => sub {
	my $node = small_server('main');
	my $machine_id = $node->machine_id_of($node->draw);
	my @databases = qw(postgres wal_log file_copy);

	$node->sql("CREATE DATABASE $_ TEMPLATE postgres STRATEGY $_")
	  for @databases[ 1, 2 ];
	my $load = load($node, clients => 3, databases => \@databases);
	$load->wait_for_ids(100);
	is($load->stop, '', 'the databases draw side by side');
	is( $node->sql('SELECT machine_id FROM idgen_leases', $_),
		$machine_id,
		"$_ needs no machine ID or row of its own") for @databases;
};

scenario 'every machine ID has been used' => sub {
	my @nodes = (small_server('first'));
	my $machine_id = $nodes[0]->next_machine_id;

	# Each is a copy of the one before, and so knows of all that came earlier.
	for my $copy ([ second => 0 ], [ third => 2 ])
	{
		push @nodes, $nodes[-1]->copy($copy->[0]);
		give_own_machine_id($nodes[-1], $copy->[1]);
		$nodes[-1]->next_id;
	}
	is($nodes[-1]->status('free_machine_ids'), pinned() ? '' : 0, 'the status says so');
	draw_side_by_side(@nodes);

	my $fourth = $nodes[-1]->copy('fourth');
	shift(@nodes)->stop;
	if (pinned())
	{
		$fourth->configure(machine_id => $machine_id);
		my $refusal = $fourth->refuses('55000', qr/held by another/, 'a fourth server');

		$fourth->fails('SELECT idgen_take_over(2)', '22023', qr/pins this server to $machine_id\./,
			'a take-over against the pin');
		$refusal->advises(qr/has stopped for good/);
		$refusal->call('idgen_take_over');
	}
	is($fourth->next_machine_id, $machine_id, 'the fourth follows the first');
	draw_side_by_side(@nodes, $fourth);
};

automatic_scenario 'a layout with a single machine ID' => sub {
	my $original = server('original', conf => "idgen.layout = 'default machine=1'");

	$original->draw;
	my $copy = $original->copy('copy');
	my $refusal = $copy->refuses('55000', qr/no machine ID is free/, 'the original may be running');

	$refusal->advises(qr/has stopped for good/);
	$original->stop;
	is($refusal->call('idgen_take_over', 0), 0, 'the copy takes over');
	$copy->draw;
};

done_testing();
