# The state file: loss, damage, and reads and writes that fail.
use strict;
use warnings;

use Errno qw(EACCES EIO ENOSPC);
use Files;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

# With the file gone and the clock set back to the first burst of IDs.
sub goes_on_without_file
{
	my ($node, $machine_id, $time) = @_;

	$node->clock->set($time);
	$node->refuses('55000', qr/how far machine ID 1/, 'no file')->pin(2)
	  if pinned();
	isnt($node->machine_id_of($node->draw_at($time)),
		$machine_id, 'IDs flow under another machine ID');
	return;
}

scenario 'the state file is missing' => sub {
	my $node = server('main', fake_clock => 1);
	my $first = $node->draw;

	$node->stop;
	unlink $node->state_file or die "unlink: $!";
	$node->start;
	goes_on_without_file($node, $node->machine_id_of($first),
		$node->time_of($first));
};

scenario 'the state file is removed under load' => sub {
	my $node = server('main', faulty_disk => 1);
	my $machine_id = $node->next_machine_id;
	my $load = load($node);

	# At any other moment, a write that is under way could put the file back.
	$load->wait_for_ids;
	$node->disk->stall_at('write');
	system_or_bail('mv', $node->data_dir . '/idgen', $node->basedir);
	$node->disk->mend;
	if (pinned())
	{
		$load->wait_for('55000');
		is( $node->refuses('55000', qr/how far machine ID 1/, 'no file')
			  ->call('idgen_take_over'),
			1,
			'a take-over keeps the pin');
	}
	else
	{
		$node->wait_for_log(qr/took machine ID.*took machine ID/s);
		isnt($node->next_machine_id, $machine_id, 'it takes another machine ID');
	}
	$load->wait_for_ids;
	is($load->stop, pinned() ? '55000 58P01' : '58P01',
		'running sessions notice, and IDs go on rising');
};

scenario 'the state file is removed while the clock is behind' => sub {
	my $node = server('main', fake_clock => 1);
	my $first = $node->draw;

	$node->restart;
	$node->clock->step(-3600);
	$node->refuses('55006', qr/clock is behind/, 'an hour back');
	unlink $node->state_file or die "unlink: $!";
	$node->sql('SELECT idgen_take_over()');
	$node->refuses('55006', qr/clock is behind/, 'memory stands in for the file');

	$node->clock->correct;
	cmp_ok($node->draw, '>', $first, 'IDs go on rising');
};

for my $case (
	[ 'is empty', 'XX001', sub { '' } ],
	[ 'is truncated', 'XX001', sub { substr $_[0], 0, -1 } ],
	[ 'has a flipped bit', 'XX001', sub { $_[0] ^ ("\0" x 92 . "\4") } ],
	[ 'has a newer format', '55000', sub { $_[0] ^ ("\0" x 11 . "\3") } ])
{
	my ($name, $sqlstate, $spoil) = @$case;

	scenario "the state file $name" => sub {
		my $node = server('main', fake_clock => 1);
		my $first = $node->draw;
		my $bytes = $spoil->(slurp_file($node->state_file));

		replace_file($node->state_file, $bytes);
		$node->refuses($sqlstate, qr/state file/, 'while running');
		$node->restart;
		my $refusal = $node->refuses($sqlstate, qr/state file/, 'after a restart');
		is(slurp_file($node->state_file), $bytes, 'it is never overwritten');

		# Reading IDs needs no state file.
		my @first = ($node->machine_id_of($first), $node->time_of($first));

		$refusal->advises(qr/remove the file from the data directory/i);
		unlink $node->state_file or die "unlink: $!";
		goes_on_without_file($node, @first);
	};
}

scenario 'a write or flush fails' => sub {
	my $node = server('main', fake_clock => 1, faulty_disk => 1);
	my @faults = ([ write => ENOSPC, '53100' ],
		map { [ $_ => EIO, '58030' ] } FaultyDisk::steps());

	for my $fault (@faults)
	{
		my ($step, $errno, $sqlstate) = @$fault;

		$node->disk->fail_at($step, $errno);
		$node->fails($IdgenNode::BURST, $sqlstate, qr/could not/,
			"the first ID, at $step");
	}
	$node->disk->mend;
	my $machine_id = $node->next_machine_id;

	my $load = load($node);
	for my $fault (@faults)
	{
		my ($step, $errno, $sqlstate) = @$fault;

		$load->wait_for_ids;
		$node->disk->fail_at($step, $errno);
		$node->clock->step(3);
		$load->wait_for($sqlstate);

		# Past any horizon that a write under way may have flushed.
		$node->clock->step(3);
		$node->fails($IdgenNode::BURST, $sqlstate, qr/could not/, "at $step")
		  ->advises(qr/IDs flow again as soon as it works/);
		like($node->status('state, detail'),
			qr/^refusing\|.*last write/, 'the status remembers it');
		$node->disk->mend;
	}
	$load->wait_for_ids;
	is($load->stop, '53100 58030', 'clients see errors, and no crash');
	is($node->next_machine_id, $machine_id, 'the machine ID stays');

	# A file that cannot be read must not pass for a missing one.
	my $last = $node->next_id;
	$node->disk->fail_at('read', EIO, '/idgen/state');
	$node->refuses('58030', qr/could not read file "idgen\/state"/, 'a read')
	  ->advises(qr/IDs flow again as soon as it works/);
	$node->disk->fail_at('getcwd', EACCES);
	$node->refuses('42501', qr/could not identify the host/, 'no path to the data directory')
	  ->advises(qr/may read the folders above it/);
	$node->disk->mend;
	cmp_ok($node->next_id, '>', $last, 'IDs go on rising');
	is($node->next_machine_id, $machine_id, 'under the same machine ID');
};

scenario 'the folder is read-only or full' => sub {
	my $node = server('main', conf => 'fsync = on');
	my $folder = $node->data_dir . '/idgen';

	is($node->status('state, last_id, horizon, ids_issued'),
		'ready|||0', 'the status answers before the first ID');
	ok(!-e $folder, 'and writes nothing');

	chmod 0500, $node->data_dir or die "chmod: $!";
	$node->fails($IdgenNode::BURST, '42501', qr/could not write "idgen": Permission denied/,
		'the folder cannot be made')->advises(qr/permissions/);
	chmod 0700, $node->data_dir or die "chmod: $!";

	my $first = $node->draw;
	my $bytes = slurp_file($node->state_file);
	$node->wait_for_sql('SELECT now() > horizon FROM idgen_status');
	is(slurp_file($node->state_file), $bytes, 'nor does an idle server');

	chmod 0500, $folder or die "chmod: $!";
	$node->refuses('42501', qr/could not write.*Permission denied/, 'no access')
	  ->advises(qr/permissions/);
	chmod 0700, $folder or die "chmod: $!";
	is($node->status('state'), 'ready', 'the status sees the repair');

	symlink '/dev/full', "$folder/state.tmp" or die "symlink: $!";
	$node->fails($IdgenNode::BURST, '53100', qr/could not write/, 'no space')
	  ->advises(qr/free space/);
	is(slurp_file($node->state_file), $bytes, 'the previous state file is whole');
	unlink "$folder/state.tmp" or die "unlink: $!";

	# The status must forget a failure. Otherwise a health check would keep away the call that retries.
	$node->wait_for_sql("SELECT state = 'ready' FROM idgen_status");
	cmp_ok($node->draw, '>', $first, 'IDs flow again');
};

done_testing();
