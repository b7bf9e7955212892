# Clocks that step, on a server that prefers an error to an ID whose time is ahead.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $HOUR = 3600;
my $YEAR = 365 * 24 * $HOUR;

sub server_with_clock
{
	my ($conf) = @_;
	return server('main', fake_clock => 1, conf => "idgen.on_clock_behind = refuse\nidgen.sequence_start = zero\n" . ($conf // ''));
}

scenario 'back by 1 ms' => sub {
	my $node = server_with_clock();
	my $ms = (time + 10) * 1000;

	# So small a step shows only on a clock that stands still.
	$node->clock->freeze_at_ms($ms);
	$node->next_id;
	$node->clock->freeze_at_ms($ms + 1);
	my $last = $node->next_id;
	$node->clock->freeze_at_ms($ms);
	is($node->status('state'), 'waiting', 'the next ID has to wait');
	$node->fails('SELECT snowflake_next()',
		'55006', qr/clock is behind/, 'a clock that never arrives')
	  ->advises(qr/try again when it has caught up/);
	is($node->status('clock_steps_back'), 1, 'the step is counted');

	$node->clock->freeze_at_ms($ms + 1);
	is($node->next_id, $last + 1, 'the tick goes on where it was');

	my $dry_run = "SELECT count(*) > 0 FROM idgen_adopt('keys', 'id', true)";
	is($node->sql("CREATE TABLE keys AS SELECT $last + 1 AS id; $dry_run"),
		't', 'a table with the last ID can be adopted within its tick');
	$node->fails("UPDATE keys SET id = id + 1; $dry_run",
		'55000', qr/new IDs begin at @{[ $last + 2 ]}\b/, 'but not with the next');

	$node->draw('SELECT snowflake_batch(4094)');
	like($node->status('state, detail'), qr/^waiting\|.*this tick is full/, 'a full tick is no fault of the clock');
};

scenario 'back by 500 ms' => sub {
	my $node = server_with_clock();
	my $load = load($node, clients => 4);

	$load->wait_for_ids(200);
	$node->clock->step(-0.5);
	my ($id, $is_due) = split /\|/, $node->sql(
		'SELECT snowflake_next() AS id \gset
		 SELECT :id, snowflake_time(:id) <= clock_timestamp()');
	$node->note_ids($id);
	is($is_due, 't', 'a call returns when its ID is due');
	$load->wait_for_ids(200);
	is($load->stop, '', 'the step is waited out');
};

scenario 'back by an hour' => sub {
	my $node = server_with_clock();

	$node->clock->step(-$HOUR);
	my $earlier = $node->time_of($node->draw);
	$node->clock->step($HOUR);
	my $last = $node->next_id;

	$node->clock->set($earlier);
	my $refusal = $node->refuses('55006', qr/clock is behind/, 'a call');
	$node->messages_of('SELECT snowflake_next()') for 1 .. 3;
	is($node->status('clock_steps_back, refusals, last_id'),
		"1|4|$last", 'one step and each refusal are counted');
	cmp_ok($node->times_logged(qr/LOG:  idgen .* clock/),
		'<', 4, 'the log is rate-limited');
	ok($node->log_contains(qr/idgen saw the clock step back by 3\d{3}\./),
		'the log has the size of the step');
	ok($node->sql('SELECT uuid_v4_opaque()'), 'UUIDs need no clock');

	$refusal->advises(qr/^Correct the clock/);
	$node->clock->correct;
	cmp_ok($node->draw, '>', $last, 'IDs go on rising');
};

scenario 'back within idgen.max_clock_lead' => sub {
	my $node =
	  server_with_clock("idgen.max_clock_lead = 2h\nidgen.max_clock_wait = 0");
	my $first = $node->draw;

	$node->clock->set($node->time_of($first) - $HOUR);
	my $ahead = $node->draw;
	cmp_ok($ahead, '>', $first, 'IDs run ahead instead of waiting');
	$node->crash_and_start;
	cmp_ok($node->draw, '>', $ahead, 'after a crash too');

	$node->configure(max_clock_lead => 0);
	$node->refuses('55006', qr/clock is behind/, 'with the lead taken away');
	$node->clock->step(2 * $HOUR);
	cmp_ok($node->draw, '>', $ahead, 'until the clock has caught up');
};

scenario 'forward a year and back' => sub {
	my $node = server_with_clock("idgen.max_clock_wait = '5min'");
	my $spoilt = $node->machine_id_of($node->draw);

	# The reload gives the server's settings a date in the future.
	$node->clock->step($YEAR);
	$node->reload_and_wait;
	like(
		$node->messages_of('SELECT snowflake_next()'),
		qr/WARNING: .* clock leapt forward by 3153\d{4} s/,
		'a leap gives a warning');
	is($node->status('clock_steps_forward'), 1, 'and is counted');
	my $future = $node->time_of($node->draw);
	my $last = $node->status('last_id');

	$node->clock->correct;
	my $refusal = $node->refuses('55006', qr/clock is behind/, 'back again');
	if (pinned())
	{
		$node->fails('SELECT idgen_switch_machine_id()',
			'55000', qr/cannot switch away/, 'a switch alone');
		$refusal->pin(2);
		$node->refuses('55006', qr/clock is behind/, 'a new pin alone');
	}
	my $fresh = $refusal->call('idgen_switch_machine_id');
	isnt($fresh, $spoilt, 'the switch takes another machine ID');
	is($node->machine_id_of($node->draw), $fresh, 'IDs flow');
	$node->crash_and_start;
	is($node->next_machine_id, $fresh, 'after a crash too');

	$node->configure(machine_id => $spoilt);
	$node->sql('SELECT idgen_switch_machine_id()');
	$node->refuses('55006', qr/clock is behind/, 'the spoilt machine ID');

	# The year passes.
	cmp_ok($node->draw_at($future), '>', $last, 'it can be used again');
};

for my $stop ([ 'a clean restart' => 'stop' ], [ 'kill -9' => 'kill_and_wait' ])
{
	my ($name, $method) = @$stop;

	scenario "set back across $name" => sub {
		my $node = server_with_clock("idgen.max_clock_wait = '5min'");
		my $first = $node->draw;
		my $time = $node->time_of($first);
		my $machine_id = $node->machine_id_of($first);
		my $last = $node->status('last_id');

		$node->$method;
		$node->clock->step(-$HOUR);
		$node->start;
		my $refusal = $node->refuses('55006', qr/clock is behind/, 'by an hour');
		is($node->status('clock_steps_back'), 1, 'the step is counted');

		$refusal->advises(qr/try again when it has caught up/);
		$node->$method;
		$node->start;
		my $next = $node->draw_at($time);
		cmp_ok($next, '>', $last, 'to the time of earlier IDs: it is waited out');
		is($node->machine_id_of($next), $machine_id, 'under the same machine ID');
	};
}

scenario 'a clock outside the layout' => sub {
	my $node = server_with_clock("idgen.layout = 'default time=38'");
	my $first = $node->draw;

	$node->clock->set(1_000_000_000);
	$node->refuses('55000', qr/before the layout's epoch/, 'before the epoch')->advises(qr/^Correct the clock/);
	$node->clock->step(100 * $YEAR);
	$node->refuses('2200H', qr/past the end/, 'past the end')->advises(qr/set an idgen.layout that lasts longer/);

	$node->configure(on_clock_behind => 'continue');
	cmp_ok($node->draw, '>', $first, 'a reload lets IDs go on');
};

done_testing();
