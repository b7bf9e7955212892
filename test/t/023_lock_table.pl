# A server that has not preloaded idgen, and whose lock table overflows before
# the first ID. Up to PostgreSQL 18, that takes the spare shared memory for good.
# test/upgrade/library.pl has the faults of the segment that idgen then uses.
use strict;
use warnings;

use Fleet;
use Scenario;
use Test::More;

sub overflow
{
	my ($node) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	like(
		$node->messages_of(
			'SET ROLE visitor;
			 SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 1000000) n'),
		qr/ERROR:  53200: out of shared memory/,
		'an ordinary role overflows the lock table');
	note 'spare bytes: ' . $node->sql('SELECT size FROM pg_shmem_allocations WHERE name IS NULL');
	return;
}

# The restart takes away any memory that CREATE EXTENSION has made.
sub prepare
{
	my ($node) = @_;

	$node->sql('CREATE ROLE visitor; CREATE SEQUENCE numbers');
	$node->restart;
	return $node;
}

sub sessions_share_one_generator
{
	my ($node, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	# A failed draw() ends the scenario at once, where the load would only wait.
	my $load = load($node, clients => 4);
	$node->draw;
	$load->wait_for_ids(50);
	return is($load->stop, '', $name);
}

# What an overflow leaves over depends on the size of the lock table.
for my $connections (150, 200, 500)
{
	my $conf = "max_connections = $connections\nrestart_after_crash = on\n";

	automatic_scenario "max_connections = $connections" => sub {
		my $node = prepare(server('main', conf => $conf));

		overflow($node);
		sessions_share_one_generator($node, 'concurrent sessions get IDs');
		my $machine_id = $node->next_machine_id;

		for my $call ('uuid_v7_next()', 'hlc_next()', "ticket_next('numbers')")
		{
			my $first = $node->sql("SELECT $call");
			is($node->sql("SELECT $call > '$first'"), 't', "$call rises from session to session");
		}

		$node->restart;
		overflow($node);
		sessions_share_one_generator($node, 'after a restart and another overflow');

		my $session = $node->background_psql('postgres');
		kill 'KILL', $session->query_safe('SELECT pg_backend_pid()') or die "kill: $!";
		$node->wait_for_log(qr/reinitializing.*ready to accept connections/s);
		$session->quit;
		overflow($node);
		sessions_share_one_generator($node, 'after a crash and another overflow');

		$node->restart;
		sessions_share_one_generator($node, 'after a restart with memory to spare');
		is($node->next_machine_id, $machine_id, 'the machine ID has stayed');
	};

	automatic_scenario "a member with max_connections = $connections" => sub {
		my $coordinator = coordinator();
		my $node = prepare(member('member', $coordinator, conf => $conf));

		overflow($node);
		sessions_share_one_generator($node, 'concurrent sessions get IDs');
		my $machine_id = $node->next_machine_id;
		is(lease_of($coordinator, $machine_id, 'count(*)'), 1, 'under a lease');

		$node->sql('SELECT pg_terminate_backend(' . keeper_pid($node) . ', 60000)');
		renew_now($node);
		is($node->next_machine_id, $machine_id, 'which a new keeper renews');
	};
}

done_testing();
