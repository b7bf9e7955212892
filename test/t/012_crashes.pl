# Processes that are killed.
use strict;
use warnings;

use Files;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

scenario 'kill -9 of the postmaster' => sub {
	my $node = server('main', fake_clock => 1);
	my $machine_id = $node->next_machine_id;
	my $load = load($node, clients => 4);

	$load->wait_for_ids(50);
	my $time = $node->time_of($node->draw);
	$node->kill_and_wait;

	# The clients come back at once, so the clock is back before they are.
	$node->clock->freeze_at_ms(sprintf '%.0f', $time * 1000);
	$node->start;
	$node->clock->set($time);
	$load->wait_for_ids(50);
	is($load->stop, 'lost', 'clients reconnect, and their IDs go on rising');
	is($node->next_machine_id, $machine_id, 'under the same machine ID');
};

for my $preload ('', 'idgen')
{
	my $name = 'kill -9 of one backend' . ($preload ? ', preloaded' : '');

	scenario $name => sub {
		my $node = server(
			'main',
			fake_clock => 1,
			conf => "restart_after_crash = on
				shared_preload_libraries = '$preload'");
		my $load = load($node, clients => 4);

		$load->wait_for_ids(50);
		my $time = $node->time_of($node->draw);
		my $victim = $node->sql(
			"SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'load'"
		);
		$node->clock->freeze_at_ms(sprintf '%.0f', $time * 1000);
		kill 'KILL', $victim or die "kill: $!";
		$node->wait_for_log(qr/reinitializing.*ready to accept connections/s);

		$node->clock->set($time);
		$load->wait_for_ids(50);
		is($load->stop, 'lost', 'IDs go on rising from new shared memory');
	};
}

for my $step (FaultyDisk::steps())
{
	scenario "a crash while the horizon is written, at $step" => sub {
		my $node =
		  server('main', fake_clock => 1, faulty_disk => 1);
		my $load = load($node, clients => 4);

		$load->wait_for_ids;
		$node->disk->stall_at('write');
		my $flushed = slurp_file($node->state_file);
		my $horizon = $node->status('horizon');
		$node->disk->stall_at($step);

		$node->wait_for_sql("SELECT now() > '$horizon'");
		like(
			$node->messages_of(
				"SET statement_timeout = '200ms'; SELECT snowflake_next()"),
			qr/ERROR:  57014/,
			'a call waits for the disk, and can be cancelled');
		is($node->status("snowflake_time(last_id) < '$horizon'"),
			't', 'no ID passes the horizon that is flushed');
		my $last = $node->status('last_id');

		# As a power cut would, this undoes a rename that was not flushed.
		$node->kill_and_wait(everything => 1);
		$load->wait_for('lost');
		is($load->stop, 'lost', 'clients only lose their connections');
		replace_file($node->state_file, $flushed);
		$node->disk->mend;
		$node->start;
		cmp_ok($node->draw_at($node->time_of($last) - 0.1),
			'>', $last, 'IDs go on rising');
	};
}

scenario 'a crash while the first state file is written' => sub {
	my $node = server('main', faulty_disk => 1);

	for my $step (FaultyDisk::steps())
	{
		$node->disk->hold_at($step);
		my $load = load($node);
		$node->disk->stall_at($step);
		is($node->status('ids_issued'), 0, "no ID comes before the $step");

		$node->kill_and_wait(everything => 1);
		$load->stop;
		$node->disk->mend;
		$node->start;
	}
	ok($node->draw, 'IDs flow with no operator');
};

done_testing();
