# Clones of one disk have the same host name, path and inode. Only the address
# of the network card tells them apart.
use strict;
use warnings;

use File::Path 'remove_tree';
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

# Index, name, address, and whether there is a device behind it.
my $LOOPBACK = '1 lo 000000000000 0';
my $CARD = '5 eth0 02aa00000001 1';
my $OTHER_CARD = '5 eth0 02aa00000002 1';
my $VETH = '5 eth0 02bb00000001 0';
my $OTHER_VETH = '5 eth0 02bb00000002 0';

sub restart_with
{
	my ($node, @interfaces) = @_;

	$node->network->show($LOOPBACK, @interfaces);
	$node->restart;
	return $node;
}

sub server_with
{
	my (@interfaces) = @_;
	return restart_with(small_server('main', fake_clock => 1, fake_network => 1), @interfaces);
}

# Returns a function that puts the contents back. The directory itself stays, so
# it keeps its inode and creation time, as it does on a cloned disk.
sub take_image
{
	my ($node) = @_;
	my $image = $node->basedir . '/image';

	$node->stop;
	system_or_bail('cp', '-a', $node->data_dir, $image);
	$node->start;
	return sub {
		$node->stop;
		remove_tree($node->data_dir, { keep_root => 1 });
		system_or_bail('cp', '-a', "$image/.", $node->data_dir);
	};
}

# The machine ID, and all holders that have claimed one.
sub identity_of
{
	my ($node) = @_;
	return $node->next_machine_id . ' '
	  . $node->sql('SELECT array_agg(holder ORDER BY holder) FROM idgen_leases');
}

for my $case (
	[ 'a machine', [$CARD], [$OTHER_CARD] ],
	[ 'a container', [$VETH], [$OTHER_VETH] ],
	[
		'a machine whose first interfaces are alike',
		map { [ '2 dummy0 02cc00000001 0', '3 eth1 000000000000 1', '4 wpan0 02cc000000000001 1', $_ ] } $CARD, $OTHER_CARD
	])
{
	my ($name, $original, $clone) = @$case;

	automatic_scenario "a clone of $name" => sub {
		my $node = server_with(@$original);
		my $machine_id = $node->next_machine_id;
		my $restore_image = take_image($node);

		# Past the image's horizon, so that the clone need not wait for it.
		$node->clock->step(10);
		my $first = $node->draw;
		my $time = $node->time_of($first);
		is($node->machine_id_of($first), $machine_id, 'the original keeps its machine ID');

		$restore_image->();
		restart_with($node, @$clone);
		isnt($node->machine_id_of($node->draw_at($time)), $machine_id, 'the clone takes another');
	};
}

scenario 'interfaces that come and go' => sub {
	my $node = server_with($CARD);
	my $identity = identity_of($node);

	$node->clock->step(3);
	is(identity_of(restart_with($node, $CARD)), $identity, 'a restart keeps the holder');

	for my $case (
		[ 'a bridge and a tunnel', '2 docker0 020000000001 0', '3 tun0 - 0', $CARD, '9 veth1 020000000002 0' ],
		[ 'a second card, listed first', '6 eth1 020000000003 1', $CARD ],
		[ 'a second card, listed last', $CARD, '6 eth1 020000000003 1' ],
		[ 'another name and index for the card', '2 ens3 02aa00000001 1' ])
	{
		my ($name, @interfaces) = @$case;

		$node->clock->step(3);
		is(identity_of(restart_with($node, @interfaces)), $identity, "also with $name");
	}

	$node->network->show($LOOPBACK, $OTHER_CARD);
	$node->clock->step(3);
	is(identity_of($node), $identity, 'nothing changes it under a running server');
};

scenario 'a new network card' => sub {
	my $node = server_with($CARD);
	my $first = $node->draw;

	restart_with($node, $OTHER_CARD);
	my $next = $node->draw;
	cmp_ok($next, '>', $first, 'IDs go on rising');
	is($node->machine_id_of($next) == $node->machine_id_of($first), !!pinned(), 'only a pin is kept');
	is(!!$node->log_contains(qr/LOG:  idgen keeps machine ID 1 although/), !!pinned(), 'and that is logged');
};

automatic_scenario 'no hardware address' => sub {
	my $node = small_server('main', fake_network => 1);
	my $identity = identity_of($node);

	is(identity_of(restart_with($node, '2 tun0 - 0')), $identity, 'is the same as a failure to list the interfaces');
};

done_testing();
