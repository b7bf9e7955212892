# The state file: loss, damage, and reads and writes that fail.
use strict;
use warnings;

use Errno qw(EACCES EIO ENOSPC);
use Files;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;
use Wait;

# The file is read when the horizon next moves, or when a database is checked.
sub force_check
{
	my ($node) = @_;
	return $node->sql("SELECT setval('idgen_catalog.checked_generation', 0)");
}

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
	$node->draw;
	my $last = $node->status('last_id');

	$node->restart;
	$node->clock->step(-3600);
	$node->next_id;
	unlink $node->state_file or die "unlink: $!";
	$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
	cmp_ok($node->draw, '>', $last, 'memory stands in for the file');
};

# A file as a later release might write it, whole and with its checksum.
sub in_newer_format
{
	my ($bytes) = @_;
	my $body = substr $bytes ^ ("\0" x 11 . "\100"), 0, -16;

	IPC::Run::run([qw(b2sum -l 128)], \$body, \my $sum) or die 'b2sum failed';
	return $body . pack 'H32', $sum;
}

# Only an operator can put the file right.
sub refuses_until_removed
{
	my ($node, $sqlstate, $first) = @_;
	my $bytes = slurp_file($node->state_file);

	force_check($node);
	$node->refuses($sqlstate, qr/state file/, 'while running');
	$node->restart;
	my $refusal = $node->refuses($sqlstate, qr/state file/, 'after a restart');
	is(slurp_file($node->state_file), $bytes, 'it is never overwritten');

	# Reading IDs needs no state file.
	my @first = ($node->machine_id_of($first), $node->time_of($first));

	$refusal->advises(qr/remove the file from the data directory/i);
	unlink $node->state_file or die "unlink: $!";
	return goes_on_without_file($node, @first);
}

scenario 'the state file has a newer format' => sub {
	my $node = server('main', fake_clock => 1);
	my $first = $node->draw;

	replace_file($node->state_file, in_newer_format(slurp_file($node->state_file)));
	refuses_until_removed($node, '55000', $first);
};

for my $case (
	[ 'is empty', sub { '' } ],
	[ 'is truncated', sub { substr $_[0], 0, -1 } ],
	[ 'has a flipped bit', sub { $_[0] ^ ("\0" x 92 . "\4") } ],
	[ 'has a flipped bit in its version', sub { $_[0] ^ ("\0" x 11 . "\100") } ])
{
	my ($name, $spoil) = @$case;

	scenario "the state file $name" => sub {
		my $node = server('main', fake_clock => 1);
		my $first = $node->draw;

		if (pinned())
		{
			replace_file($node->state_file, $spoil->(slurp_file($node->state_file)));
			return refuses_until_removed($node, 'XX001', $first);
		}
		for my $is_restarted (0, 1)
		{
			my ($machine_id, $last) = split /\|/, $node->status('machine_id, last_id');
			my $bytes = $spoil->(slurp_file($node->state_file));

			replace_file($node->state_file, $bytes);
			$is_restarted ? $node->restart : force_check($node);
			is($node->status('state'), 'ready', 'the server is ready');
			my $next = $node->draw_at($node->time_of($first));
			cmp_ok($next, '>', $last, 'IDs go on rising');
			isnt($node->machine_id_of($next), $machine_id, 'under another machine ID');
			is(slurp_file($node->state_file . '.damaged'), $bytes, 'the file is set aside');
		}
		is($node->times_logged(qr/LOG:  idgen has set its damaged state file aside/),
			2, 'which is logged each time');
	};
}

automatic_scenario 'the state file is damaged under load' => sub {
	my $node = server('main');
	my $load = load($node, clients => 4, sql => [ map { "SELECT $_()" } qw(snowflake_next hlc_next lamport_next) ]);

	# A write that is under way can put a whole file back.
	$load->wait_for_ids;
	wait_until 'the file is set aside', sub {
		return 1 if -e $node->state_file . '.damaged';
		replace_file($node->state_file, '');
		return 0;
	};
	$load->wait_for_ids(50);
	is($load->stop, '', 'no client notices');
};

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
	force_check($node);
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
