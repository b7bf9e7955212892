# The hybrid and the Lamport clock never go back.
use strict;
use warnings;

use Errno 'ENOSPC';
use Files;
use Fleet;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;
use Wait;

my ($HYBRID, $LAMPORT) = map { "SELECT $_() FROM generate_series(1, 5)" } qw(hlc_next lamport_next);
my @BOTH = (clients => 4, sql => [ $HYBRID, $LAMPORT ]);

# A peer with the same clock would accept its next value.
my $IS_ON_TIME = "SELECT hlc_time(hlc_next()) <= clock_timestamp() + '500ms'";

# Calls that soon need a new horizon.
my %HASTY = (
	hlc_next => 'SELECT hlc_next()',
	lamport_next => 'SELECT lamport_next(lamport_next() + 100000000)');

scenario 'one order across sessions' => sub {
	my $node = server('main');

	$node->sql('CREATE UNLOGGED TABLE events (hlc bigint, lamport bigint);
		CREATE UNLOGGED TABLE latest AS SELECT 0::bigint AS hlc, 0::bigint AS lamport');
	$node->clients_run('each value exceeds those returned before its call', 50, q{
		INSERT INTO events SELECT hlc_next(), lamport_next() FROM generate_series(1, 200);
		SELECT 1 / (hlc_next() > hlc AND lamport_next() > lamport)::int FROM latest;
		UPDATE latest SET hlc = hlc_next(hlc + 1000), lamport = lamport_next(lamport + 1000000000);
	});
	$node->draw('SELECT unnest(ARRAY[hlc, lamport]) FROM events');
};

scenario 'the clock steps back' => sub {
	my $node = server('main', fake_clock => 1, conf => 'idgen.max_clock_wait = 0');
	my $load = load($node, @BOTH);

	for my $seconds (-0.5, -3600, -400 * 86400)
	{
		$load->wait_for_ids(10);
		$node->clock->step($seconds);
	}
	$load->wait_for_ids(10);
	is($load->stop, '', 'both go on rising, long before it has caught up');
	is($node->messages_of('SELECT hlc_next(hlc_next())'), '', 'its own values are not too far ahead');
};

scenario 'kill -9, with the clock set back' => sub {
	my $node = server('main', fake_clock => 1);
	my $load = load($node, @BOTH);

	$load->wait_for_ids(20);
	$node->kill_and_wait;
	$node->clock->step(-3600);
	$node->start;
	$load->wait_for_ids(20);
	is($load->stop, 'lost', 'both go on rising');
};

for my $function (sort keys %HASTY)
{
	automatic_scenario "a crash while the horizon of $function is written" => sub {
		my $node = server('main', fake_clock => 1, faulty_disk => 1);
		my $load = load($node, sql => [ $HASTY{$function} ]);

		for my $step (FaultyDisk::steps())
		{
			$load->wait_for_ids;
			$node->disk->stall_at('write');
			my $flushed = slurp_file($node->state_file);
			$node->disk->stall_at($step);

			# The other client runs into the old horizon.
			$node->clock->step(3);
			$node->wait_for_sql("SELECT count(*) = 2 FROM pg_stat_activity
				WHERE application_name = 'load' AND wait_event_type IN ('Extension', 'IO')");

			# As a power cut would, this undoes a rename that was not flushed.
			$node->kill_and_wait(everything => 1);
			replace_file($node->state_file, $flushed);
			$node->disk->mend;
			$node->clock->step(-60);
			$node->start;
			$node->sql("SELECT $function()");
			$load->wait_for_ids;
			$node->clock->step(60);
		}
		is($load->stop, 'lost', 'it goes on rising');
	};
}

automatic_scenario 'restart after restart' => sub {
	my $node = server('main');

	for (1 .. 3)
	{
		is($node->sql($IS_ON_TIME), 't', 'the hybrid clock is not ahead');
		$node->draw($_) for $HYBRID, $LAMPORT;
		$node->restart;
	}
};

automatic_scenario 'a restart with the clock behind' => sub {
	my $node = server('main', fake_clock => 1);
	my $last = $node->draw($HYBRID);

	$node->stop;
	$node->clock->step(-3600);
	$node->start;
	cmp_ok($node->draw($HYBRID), '>', $last, 'the hybrid clock goes on');
	is($node->status('time_waited'), '00:00:00', 'with no wait');
};

scenario 'the clock leaps over a day forward and comes back' => sub {
	my ($node, $peer) = map { server($_, fake_clock => 1) } qw(node peer);
	my $load = load($node, clients => 4, sql => [$HYBRID]);

	$load->wait_for_ids;
	$node->clock->step(400 * 86400);
	$load->wait_for_ids(10);
	$node->sql('CREATE TABLE settings AS SELECT hlc_next() AS version, 0::bigint AS before');
	$node->clock->correct;
	$load->wait_for_ids(10);
	is($load->stop, 'descending', 'no client meets an error');
	is($node->times_logged(qr/LOG:  idgen's hybrid clock returns/), 1, 'it returns, once');

	is($node->sql('UPDATE settings SET before = version, version = hlc_next(version) RETURNING version > before'),
		't', 'a row from the leap can be updated');
	$node->crash_and_start;
	my $value = $node->draw($HYBRID);
	cmp_ok($peer->sql("SELECT hlc_next($value)"), '>', $value, 'and peers accept the clock again');
};

# Stops a call that has read the time and waits for the state file, as a busy
# machine might. The result is a function that lets it go on, and gives its output.
sub stopped_before_flush
{
	my ($node, $sql) = @_;

	$node->disk->hold_at('write');
	my $writer = $node->blocked_sql('SELECT lamport_next(lamport_next() + (1::bigint << 35))', "state = 'active'");
	$node->disk->stall_at('write');
	my $call = $node->blocked_sql("$sql -- to be stopped", "wait_event_type = 'Extension'");
	my $pid = $node->sql("SELECT pid FROM pg_stat_activity WHERE query ~ 'to be stopped\$'");

	kill 'STOP', $pid;
	wait_until 'the call has stopped', sub { slurp_file("/proc/$pid/stat") =~ /\) T / };
	$node->disk->mend;
	$writer->();
	return sub { kill 'CONT', $pid; return $call->() };
}

# Returns the server, and its first hybrid value from the leap. The clock then
# stands still beyond the horizons, so that the next call needs a flush.
sub server_in_a_leap
{
	my ($seconds) = @_;
	my $node = server('main', fake_clock => 1, faulty_disk => 1);

	$node->next_id;
	$node->draw($HYBRID);
	$node->clock->step($seconds);
	my $future = $node->draw('SELECT hlc_next()');
	$node->clock->freeze_at_ms((time + $seconds + 10) * 1000);
	return ($node, $future);
}

for my $kind (qw(hlc snowflake))
{
	automatic_scenario "${kind}_next reads the time in a leap, and goes on after the return" => sub {
		my ($node, $future) = server_in_a_leap(400 * 86400);
		my $call = stopped_before_flush($node, "SELECT ${kind}_next()");

		$node->draw($HYBRID);
		$node->clock->correct;
		$node->draw($HYBRID);
		my ($value) = $node->note_ids($call->() =~ /^(\d+)$/m);

		is($node->messages_of("SELECT hlc_next($future) > 0"), '', 'a value from the leap can still be passed in');
		is($node->sql("SELECT ${kind}_time($value) < now() + '1min'"), 't', 'the call gives the present time');
		is($node->sql($IS_ON_TIME), 't', 'as does the next');
		is($node->times_logged(qr/LOG:  idgen's hybrid clock returns/), 1, 'the clock returns once');
	};
}

automatic_scenario 'a value is accepted in a leap, and its call goes on after a reset' => sub {
	my ($node, $future) = server_in_a_leap(3600);
	my $call = stopped_before_flush($node, "SELECT hlc_next($future + 1)");

	$node->draw($HYBRID);
	$node->clock->correct;
	$node->sql('SELECT idgen_reset_hlc()');
	like($call->(), qr/^ERROR:  55006/, 'the value is checked again');
	is($node->sql($IS_ON_TIME), 't', 'and the reset stands');
};

automatic_scenario 'a call inherits a horizon, and goes on after a reset' => sub {
	my $node = server('main', fake_clock => 1, faulty_disk => 1);

	$node->next_id;
	$node->draw($HYBRID);
	$node->sql("SELECT setval('idgen_catalog.hybrid_horizon', " . ((time + 3600) * 1000 << 16) . ')');
	my $call = stopped_before_flush($node, 'SELECT hlc_next()');

	$node->draw($HYBRID);
	is($node->sql($IS_ON_TIME), 'f', 'another session follows the horizon');
	$node->sql('SELECT idgen_reset_hlc()');
	$node->note_ids($call->());
	is($node->sql($IS_ON_TIME), 't', 'the reset stands');
};

automatic_scenario 'the clock leaps an hour forward and comes back' => sub {
	my ($node, $peer) = map { server($_, fake_clock => 1) } qw(node peer);

	$node->clock->step(3600);
	$node->draw($HYBRID);
	$node->clock->correct;
	my $refusal = $peer->fails('SELECT hlc_next(' . $node->draw($HYBRID) . ')',
		'55006', qr/too far ahead.*hlc_max_offset is 500 ms/s, 'the peer');
	is($peer->sql($IS_ON_TIME), 't', 'whose clock is as it was');

	$refusal->on($node)->call('idgen_reset_hlc');
	my $value = $node->draw($HYBRID);
	cmp_ok($peer->sql("SELECT hlc_next($value)"), '>', $value, 'after a reset, the peer accepts');

	my $load = load($node, @BOTH);
	$load->wait_for_ids;
	$node->sql('SELECT idgen_reset_hlc() FROM generate_series(1, 1000)');
	$node->crash_and_start;
	$load->wait_for_ids;
	is($load->stop, 'lost', 'a needless reset sets nothing back');
	is($node->sql($IS_ON_TIME), 't', 'and a crash does not undo the first');
};

automatic_scenario 'a needless reset is held up while others draw' => sub {
	my $node = server('main');
	my $load = load($node, clients => 2, sql => [$HYBRID]);
	$load->wait_for_ids;

	my $resets = load($node, clients => 1,
		sql => ['SELECT hlc_next() FROM (SELECT count(idgen_reset_hlc()) FROM generate_series(1, 50000)) x']);
	$resets->wait_for_ids;
	ok($resets->hold_up('reset', sub { $resets->wait_for_ids(100) }), 'it was held up throughout');
	is($resets->stop . $load->stop, '', 'no client meets an error');
};

automatic_scenario 'a reset while values from the future are passed in' => sub {
	my $node = server('main', fake_clock => 1, faulty_disk => 1);

	$node->clock->step(3600);
	my $future = $node->draw($HYBRID);
	$node->clock->correct;

	$node->disk->hold_at('write');
	my $reset = $node->blocked_sql('SELECT idgen_reset_hlc()', "state = 'active'");
	$node->disk->stall_at('write');
	my $call = $node->blocked_sql("SELECT hlc_next($future)", "wait_event_type = 'Extension'");
	$node->disk->mend;
	is($reset->(), '', 'it succeeds');
	like($call->(), qr/^ERROR:  55006/, 'a call that waited for it is refused');
	is($node->sql($IS_ON_TIME), 't', 'and does not undo it');
};

automatic_scenario 'idgen.hlc_max_offset, and the end of bigint' => sub {
	my $node = server('main', fake_clock => 1);
	my $now_ms = time * 1000;
	my $ahead = sub { 'SELECT hlc_next(' . (($now_ms + $_[0]) << 16 | 7) . ')' };

	$node->configure(hlc_max_offset => '2s');
	$node->status('state');
	$node->clock->freeze_at_ms($now_ms);
	$node->fails($ahead->(2001), '55006', qr/2001 ms from now/, 'past the limit');
	is($node->draw($HYBRID), $now_ms << 16, 'the clock has not moved');
	is($node->draw($ahead->(2000)), ($now_ms + 2000) << 16 | 8, 'at the limit');
	$node->clock->correct;

	my $last = $node->draw($HYBRID);
	$node->clock->freeze_at_ms(2**47);
	$node->fails($HYBRID, '2200H', qr/end of bigint/, 'a clock in the year 6429')
	  ->advises(qr/^Correct the server's clock/);
	$node->clock->correct;
	cmp_ok($node->draw($HYBRID), '>', $last, 'it goes on rising');
	is($node->sql("SELECT hlc_time(hlc_next()) < now() + '1min'"), 't', 'and has kept nothing of that year');
};

automatic_scenario 'a write fails, and the state file is damaged' => sub {
	my $node = server('main', faulty_disk => 1);
	my $load = load($node, sql => [ values %HASTY ]);

	$load->wait_for_ids;
	$node->disk->fail_at('file_flush', ENOSPC);
	$load->wait_for('53100', 5);
	$node->disk->mend;
	$load->wait_for_ids;
	is($load->stop, '53100', 'both go on rising when there is room');

	my @last = map { $node->draw($_) } $HYBRID, $LAMPORT;
	$node->stop;
	replace_file($node->state_file, substr slurp_file($node->state_file), 0, -1);
	$node->start;
	cmp_ok($node->draw($_), '>', shift @last, 'the database stands in for the file') for $HYBRID, $LAMPORT;
};

automatic_scenario 'the state file is lost' => sub {
	my $node = server('main');

	$node->sql('CREATE TABLE documents AS SELECT lamport_next(1000000000000) AS version');
	my $last = $node->draw($LAMPORT);
	unlink $node->state_file or die "unlink: $!";
	$node->sql('SELECT hlc_next(); DROP EXTENSION idgen; CREATE EXTENSION idgen');
	$node->crash_and_start;
	cmp_ok($node->draw($LAMPORT), '>', $last, 'a running server writes its horizons again');

	$last = $node->draw('INSERT INTO documents VALUES (lamport_next()) RETURNING version');
	$node->stop;
	unlink $node->state_file or die "unlink: $!";
	$node->start;
	cmp_ok($node->draw($LAMPORT), '>', $last, 'a stopped one finds them in the database');
};

scenario 'a standby and its promotion' => sub {
	my $primary = small_server('primary');
	$primary->draw($LAMPORT);
	my $standby = $primary->copy('standby', has_streaming => 1);

	my $last = $standby->draw($HYBRID);
	$standby->fails($LAMPORT, '25006', qr/during recovery/, 'it has no machine ID');
	is($standby->messages_of('SELECT idgen_reset_hlc()'), '', 'it can reset its hybrid clock');

	$primary->restart;
	$standby->promote;
	give_own_machine_id($standby, 2);
	cmp_ok($standby->draw($HYBRID), '>', $last, 'the hybrid clock goes on rising');
	is(load_side_by_side([ $primary, $standby ], sql => [$LAMPORT]), '', 'the Lamport clocks never tie');
};

automatic_scenario 'a new machine ID or layout' => sub {
	my $node = server('main', conf => 'idgen.machine_id = 1000');
	my $load = load($node, sql => [$LAMPORT]);

	$load->wait_for_ids;
	$node->configure(machine_id => 3);
	$load->wait_for_ids(10);
	is($node->draw($LAMPORT) % 1024, 3, 'the Lamport clock takes the machine ID');

	$node->configure(layout => 'default machine=4');
	$node->sql('SELECT idgen_accept_layout()');
	$load->wait_for_ids(10);
	like($load->stop, qr/^(55000)?$/, 'and goes on rising');
	is($node->sql('SELECT -lamport_next() + lamport_next()'), 16, 'above fewer bits');
};

automatic_scenario 'the largest value that a Lamport clock accepts' => sub {
	my $coordinator = coordinator();
	my ($node, $peer) = map { member($_, $coordinator, fake_clock => 1) } qw(node peer);

	my ($limit) = $node->fails('SELECT lamport_next(9223372036854775807)',
		'22003', qr/implausibly large/, 'an absurd one')->detail =~ /is now (\d+)/;
	cmp_ok($node->draw($LAMPORT), '<', 10000, 'it moves nothing');
	$node->draw("SELECT lamport_next($limit)");
	my $value = $node->draw($LAMPORT);
	cmp_ok($value, '<', 1 << 62, 'the limit leaves half of all values');

	$peer->clock->step(1);
	cmp_ok($peer->draw("SELECT lamport_next($value)"), '>', $value, 'and a peer can follow');
	is(load_side_by_side([ $node, $peer ], sql => [$LAMPORT]), '', 'with no ties');
};

# With a second database, whose owner is no superuser and has installed idgen.
sub shared_server
{
	my $node = server('node', @_);

	$node->sql('CREATE ROLE tenant; CREATE DATABASE rented OWNER tenant');
	as_tenant($node, 'CREATE EXTENSION idgen');
	return $node;
}

sub as_tenant
{
	my ($node, $sql) = @_;
	return $node->sql("SET ROLE tenant; $sql", 'rented');
}

my $NOW_MS = 'floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint';

# In milliseconds: how far the hybrid clock is ahead of the time, and the Lamport clock of its limit.
my %AHEAD = (
	hlc_next => "SELECT (hlc_next() >> 16) - ($NOW_MS)",
	lamport_next => "SELECT (lamport_next() >> 20) - ($NOW_MS)");

automatic_scenario 'another database pushes the hybrid clock' => sub {
	my $node = shared_server(fake_clock => 1);
	my $peer = server('peer', fake_clock => 1);
	my $push = sub { as_tenant($node, "SELECT hlc_next(seen) > seen FROM (SELECT ($NOW_MS + $_[0]) << 16 OFFSET 0) x (seen)") };

	is($push->(500), 't', 'a value at the limit is passed');
	cmp_ok($node->sql($AHEAD{hlc_next}), '<=', 100, 'but the clock is at most a fifth of that ahead');

	# The time stands still from here on, so the test's own pace cannot help.
	my $now_ms = (time + 10) * 1000;
	$node->clock->freeze_at_ms($now_ms);
	$push->(100);
	$peer->clock->freeze_at_ms($now_ms - 400);
	my $value = $node->draw($HYBRID);
	cmp_ok($peer->sql("SELECT hlc_next($value)"), '>', $value, 'a peer that is 400 ms behind accepts it');

	$node->crash_and_start;
	is($node->draw($HYBRID) >> 16, $now_ms + 400, 'a restart is no further ahead than without the push');
};

automatic_scenario 'a value that is beyond the reach of the hybrid clock' => sub {
	my $node = server('main', fake_clock => 1, conf => "idgen.hlc_max_offset = '5h'");
	my $seen = $node->sql("SELECT ($NOW_MS + 7200000) << 16");
	my $wait = sub { $node->blocked_sql("SELECT hlc_next($seen) > $seen", "wait_event_type = 'Extension'") };

	$node->draw($HYBRID);
	my $call = $wait->();
	is($node->sql($IS_ON_TIME), 't', 'others do not notice the wait');
	$node->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name ~ '^blocked'");
	like($call->(), qr/^ERROR:  57014/, 'it can be cancelled');
	is($node->sql($IS_ON_TIME), 't', 'which leaves the clock as it was');

	$call = $wait->();
	$node->clock->step(-4 * 3600);
	like($call->(), qr/^ERROR:  55006/, 'it is refused if the time steps back');
	$node->clock->correct;

	$call = $wait->();
	$node->clock->step(3600);
	is($call->(), 't', 'it ends when the value is a fifth of the offset ahead');
	cmp_ok($node->draw($HYBRID), '>', $seen, 'and the clock has then passed it');
};

automatic_scenario 'another database pushes the Lamport clock' => sub {
	my $node = shared_server();
	my $peer = server('peer', fake_clock => 1);

	is(as_tenant($node, "SELECT lamport_next(seen) > seen FROM (SELECT ($NOW_MS) << 20 OFFSET 0) x (seen)"),
		't', 'a value at the limit is passed');
	cmp_ok($node->sql($AHEAD{lamport_next}), '<=', -4990, 'but the clock stays five seconds under the limit');

	my $push = "SELECT lamport_next(($NOW_MS - 5000) << 20) \\gset\n";
	cmp_ok(as_tenant($node, "$push SELECT count(lamport_next()) FROM (SELECT generate_series(1, 2000000)) x \\gset
		$AHEAD{lamport_next}"), '<=', -4990, 'also when it is then drawn at full speed');

	as_tenant($node, $push);
	$node->crash_and_start;
	cmp_ok($node->sql($AHEAD{lamport_next}), '<=', -4590, 'a restart adds at most 400 ms');

	my $value = $node->draw($LAMPORT);
	$peer->clock->step(-4);
	cmp_ok($peer->sql("SELECT lamport_next($value)"), '>', $value, 'a peer that is four seconds behind accepts it');
};

automatic_scenario "a database's owner sets its horizons, as a restore does" => sub {
	my $node = shared_server();
	my $set = sub { as_tenant($node, "SELECT setval('idgen_catalog.$_[0]_horizon', $_[1]); SELECT $_[2]()") };

	$set->('hybrid', "($NOW_MS + 3600000) << 16", 'hlc_next');
	cmp_ok($node->sql($AHEAD{hlc_next}), '<=', 100, 'the hybrid clock does not leave the time');

	$set->('lamport', "($NOW_MS + 60000) << 20", 'lamport_next');
	cmp_ok($node->draw($LAMPORT), '<', 10000, 'the Lamport clock ignores one past its limit');

	my ($horizon, $next) = split ' ', $set->('lamport', 1 << 40, 'lamport_next');
	cmp_ok($next, '>', $horizon, 'it goes on above an ordinary one');

	($horizon, $next) = split ' ', $set->('lamport', "($NOW_MS - 3000) << 20", 'lamport_next');
	cmp_ok($next, '>', $horizon, 'and above one that is beyond its reach');
	cmp_ok($node->sql($AHEAD{lamport_next}), '<=', -4990, 'once the reach is there');
};

automatic_scenario 'a Lamport clock at its reach, and the time steps back' => sub {
	my $node = server('main', fake_clock => 1);

	my $last = $node->draw("SELECT lamport_next(($NOW_MS - 5000) << 20)");
	$node->clock->step(-86000);
	cmp_ok($node->draw('SELECT lamport_next() FROM generate_series(1, 1000)'), '>', $last, 'it goes on');
};

automatic_scenario 'another database makes the Lamport clock jump again and again' => sub {
	my $node = shared_server();
	my ($jumps, $tenths) = split /\|/, as_tenant($node, q{
		SELECT lamport_next(), clock_timestamp() AS began \gset
		SELECT count(lamport_next(n::bigint << 35)), ceil(10 * extract(epoch FROM clock_timestamp() - :'began'))
		FROM generate_series(1, 20) n});

	cmp_ok($jumps, '<=', $tenths + 1, 'it gets ten flushes a second, and leaves the state file to others');
	cmp_ok($node->draw($LAMPORT), '>', 20 << 35, 'the clock has followed');
};

done_testing();
