# The keeper as a process: how it starts and ends, and what holds it up.
use strict;
use warnings;

use Errno 'EACCES';
use Fleet;
use Scenario;
use Test::More;
use Wait;

my $KEEPERS = "FROM pg_stat_activity WHERE backend_type = 'idgen keeper'";

automatic_scenario 'one keeper, started on demand and again when it dies' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => 'restart_after_crash = on');

	is(keeper_pid($node), '', 'none runs before the first call');
	my $load = load($node, clients => 8);
	$load->wait_for_ids;
	my $pid = keeper_pid($node);
	like($pid, qr/^\d+$/, 'eight first calls start one');

	$node->sql("SELECT pg_cancel_backend($pid)");
	renew_now($node);
	is(keeper_pid($node), $pid, 'a cancel does not end it');

	$node->sql("SELECT pg_terminate_backend($pid, 60000)");
	$load->wait_for_ids(20);
	is($load->stop, '', 'no call fails when it is terminated');

	for my $signal (qw(TERM KILL))
	{
		$node->wait_for_sql("SELECT count(*) = 1 $KEEPERS");
		$pid = keeper_pid($node);
		kill $signal, $pid;
		wait_until "it comes back after SIG$signal, with no call",
		  sub { $node->try_sql("SELECT count(*) = 1 AND min(pid) <> $pid $KEEPERS") eq 't' };
		ok($node->draw, "IDs flow after SIG$signal");
	}
};

automatic_scenario 'a preloaded keeper starts with the server' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => "shared_preload_libraries = 'pg_stat_statements, idgen'");

	$coordinator->wait_for_sql('SELECT count(*) = 1 FROM idgen_leases');
	ok($node->draw, 'it has a lease before the first call');
	is($node->sql('CREATE EXTENSION pg_stat_statements; SELECT count(*) > 0 FROM pg_stat_statements'),
		't', 'a library that was loaded before it has its memory too');
};

automatic_scenario 'a keeper that ends before there are any settings' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator);

	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = idgen\nidgen.region = 'seven'");
	$node->restart;
	$node->wait_for_sql("SELECT bool_or(pg_terminate_backend(pid, 60000)) $KEEPERS");
	$node->refuses('55000', qr/value of idgen.region/, 'the typo still stops IDs');
	$node->configure(region => 7);
	is($node->machine_id_of($node->draw) >> 5, 7, 'until it is mended');
};

automatic_scenario 'a new keeper that cannot tell its coordinator' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => 'log_min_messages = debug1');
	my $machine_id = $node->next_machine_id;
	my $replace_keeper = sub {
		$coordinator->stop;
		$_[0]->();
		$node->sql('SELECT pg_terminate_backend(' . keeper_pid($node) . ', 60000)');
		$coordinator->start;
	};

	$replace_keeper->(sub {
		$node->append_conf('postgresql.conf', "idgen.coordinator = 'hots=a'");
		$node->reload_and_wait;
	});
	wait_for_failure($node, "cannot tell the server's value of idgen.coordinator");
	is($node->next_machine_id, $machine_id, 'after a typo, the lease is still good');
	$node->configure(coordinator => conninfo_of($coordinator));
	wait_for_lease($node);

	$replace_keeper->(sub { $node->configure(coordinator => '') });
	$node->wait_for_log(qr/"idgen keeper" .* exited with exit code 0/);
	$node->refuses('55000', qr/has left its fleet/, 'with the setting gone, it ends');
	$node->configure(coordinator => conninfo_of($coordinator));
	is($node->next_machine_id, $machine_id, 'and another resumes the lease');
};

automatic_scenario 'no slot for the keeper' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => 'max_worker_processes = 0');

	$node->refuses('53400', qr/could not start idgen's keeper/, 'no slot')
	  ->advises(qr/raise max_worker_processes and restart/);
	$node->append_conf('postgresql.conf', 'max_worker_processes = 2');
	$node->restart;
	ok($node->draw, 'IDs flow once there is one');
};

automatic_scenario 'DROP DATABASE and DROP EXTENSION' => sub {
	my $node = server('node');

	$node->sql("CREATE DATABASE $_ TEMPLATE postgres") for qw(leases app);
	make_coordinator($node, 'leases');
	$node->configure(coordinator => conninfo_of($node) . ' dbname=leases',
		lease_ttl => '10min');
	$node->draw(undef, 'app');
	is($node->sql("SELECT datname IS NULL $KEEPERS"), 't', 'it has no database');

	my $pid = keeper_pid($node);
	$node->sql('DROP DATABASE app; DROP DATABASE leases; DROP EXTENSION idgen;
		CREATE EXTENSION idgen');
	$node->draw;
	is(keeper_pid($node), $pid, 'they work beside a running keeper');
};

# This and the next start a call, and return a function that checks its end.
sub call_with_no_keeper
{
	my ($coordinator) = @_;
	my $node = member('unborn', $coordinator);
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->query_safe('\set VERBOSITY verbose');
	kill 'STOP', $node->{_pid} or die "kill: $!";
	$session->query_until(qr/go/, "\\echo go\nSELECT snowflake_next();\n");
	return sub {
		$session->query('SELECT');
		Refusal->check($session->{stderr}, '55000', qr/has a worker slot, but has not appeared/,
			'a keeper that is never started');
		$node->thaw;
		$session->quit;
		ok($node->draw, 'IDs flow when it is');
	};
}

sub call_with_stopped_keeper
{
	my ($coordinator) = @_;
	my $node = member('stopped', $coordinator, fake_clock => 1);
	my $first = $node->draw;

	wait_for_lease($node);
	$node->wait_for_sql("SELECT wait_event_type = 'Extension' $KEEPERS");
	kill 'STOP', keeper_pid($node) or die "kill: $!";
	$node->clock->step(900);
	my $finish = $node->blocked_sql('SELECT snowflake_next()', "wait_event_type = 'Extension'");
	return sub {
		Refusal->check($finish->(), '55006', qr/ran out at .*no answer has come in 10 s/,
			'a keeper that stands still between its rounds');
		$node->thaw;
		cmp_ok($node->draw, '>', $first, 'IDs flow when it goes on');
	};
}

# Left alone, the keeper would wait ten minutes: longer than any step of a test.
automatic_scenario 'reload, shutdown and DROP DATABASE while the coordinator hangs' => sub {
	my ($hung, $sound) = map { coordinator($_) } qw(hung sound);
	my $stuck = conninfo_of($hung) . ' connect_timeout=600';
	my $node = member('node', conninfo_of($hung) . ' dbname=typo');

	# The wait that follows must not report this earlier failure.
	$node->fails('SELECT snowflake_next()', '55000', qr/"typo" does not exist/, 'at first');
	$hung->freeze;
	$node->configure(coordinator => $stuck);

	# These two hold only for the first ten seconds of the wait.
	is($node->status('state'), 'waiting', 'the status does not wait');
	like(
		$node->messages_of("SET statement_timeout = '200ms'; SELECT snowflake_next()"),
		qr/57014/, 'a call waits, and can be cancelled');

	# These take as long to give up, so they wait meanwhile.
	my @checks = (call_with_no_keeper($sound), call_with_stopped_keeper($sound));

	$node->fails('SELECT snowflake_next()', '55006', qr/no answer has come in 10 s/,
		'but not for ever');
	is($node->status('state'), 'refusing', 'and the status agrees');
	$_->() for @checks;
	$node->sql('CREATE DATABASE brief; DROP DATABASE brief');

	$node->configure(coordinator => conninfo_of($sound));
	ok($node->draw, 'a reload takes effect');

	$node->configure(coordinator => $stuck);
	ok($node->stop, 'and so does a shutdown');
	ok($node->log_contains(qr/could not release its lease/), 'which says what it left');
};

automatic_scenario "a disk that fails under the keeper" => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator);
	my $folder = $node->data_dir . '/idgen';
	my $machine_id = $node->machine_id_of($node->draw);
	my $pid = keeper_pid($node);

	chmod 0500, $folder or die "chmod: $!";
	renew_now($node);
	like($node->status('last_renewal_error'), qr/Permission denied/, 'is reported');
	chmod 0700, $folder or die "chmod: $!";
	wait_for_lease($node);
	is($node->machine_id_of($node->draw), $machine_id, 'the lease survives');
	is(keeper_pid($node), $pid, 'and so does the keeper');

	unlink $node->state_file or die "unlink: $!";
	renew_now($node);
	ok($node->draw, 'without its file, it gets a new lease');
};

automatic_scenario 'a kernel that does not name its boots, and a renewal with no row' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, faulty_disk => 1, conf => 'fsync = off');

	$node->disk->fail_at('read', EACCES, '/boot_id');
	my $machine_id = $node->next_machine_id;
	my $pid = keeper_pid($node);

	$coordinator->sql('ALTER FUNCTION idgen_lease_renew RENAME TO real_renew;
		CREATE FUNCTION idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean)
		RETURNS SETOF idgen_leases LANGUAGE sql AS $$TABLE idgen_leases LIMIT 0$$');
	renew_now($node);
	like($node->status('last_renewal_error'), qr/returned no row/, 'no row is a failed renewal');
	$coordinator->sql('DROP FUNCTION idgen_lease_renew; ALTER FUNCTION real_renew RENAME TO idgen_lease_renew');
	renew_now($node);
	wait_for_lease($node);
	is($node->next_machine_id . '|' . keeper_pid($node), "$machine_id|$pid", 'the lease and the keeper last');

	$node->crash_and_start;
	isnt($node->next_machine_id, $machine_id, 'a crash counts as a reboot');
};

done_testing();
