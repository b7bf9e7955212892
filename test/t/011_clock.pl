# Clocks that step and leap, under default settings.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $HOUR = 3600;
my $DAY = 24 * $HOUR;
my $YEAR = 365 * $DAY;
my $BEFORE_EPOCH = 1_000_000_000;

sub server_with_clock
{
	my ($conf) = @_;
	return server('main', fake_clock => 1, conf => $conf);
}

sub minutes_ahead
{
	my ($node) = @_;
	return $node->status('round(extract(epoch FROM ahead_by) / 60)');
}

scenario 'back by 1 ms' => sub {
	my $node = server_with_clock('idgen.sequence_start = zero');
	my $ms = (time + 10) * 1000;

	# So small a step shows only on a clock that stands still.
	$node->clock->freeze_at_ms($ms);
	$node->next_id;
	$node->clock->freeze_at_ms($ms + 1);
	my $last = $node->next_id;
	$node->clock->freeze_at_ms($ms);
	is($node->status("state, ahead_by BETWEEN '400us' AND '600us'"), 'ready|t', 'the status shows the lead');
	is($node->next_id, $last + 1, 'the tick goes on where it was');
	is($node->status('clock_steps_back, time_waited'), '1|00:00:00', 'the step is counted, and nobody waits');

	$node->draw('SELECT snowflake_batch(4094)');
	is($node->next_id, $last + (1 << 22), 'only a full tick opens the next');
};

scenario 'back by any amount, under load' => sub {
	my $node = server_with_clock();
	my $machine_id = $node->next_machine_id;
	my $load = load($node, clients => 4);

	for my $seconds (1.05, 60, $HOUR, 2 * $DAY, 30 * $DAY, $YEAR, 50 * $YEAR)
	{
		$load->wait_for_ids(10);
		$node->clock->step(-$seconds);
	}
	$load->wait_for_ids(10);
	like($node->status('state, detail'), qr/^ready\|.*clock is outside the layout/, 'the status warns');
	$node->clock->correct;
	$load->wait_for_ids(10);
	is($load->stop, '', 'IDs go on rising, with no error');

	is($node->status("refusals, machine_id, ahead_by < '1s'"), "0|$machine_id|t", 'and meet the clock again');
	is($node->times_logged($_), 1, "the log has $_ once")
	  for qr/WARNING:  new IDs are more than a day ahead/, qr/WARNING:  the clock is outside the layout/,
	  qr/LOG:  idgen saw the clock step back by 1\./;
};

scenario 'the clock catches up' => sub {
	my $node = server_with_clock();
	my $time = $node->time_of($node->draw);

	$node->clock->step(-$HOUR);
	my $ahead = $node->draw;
	is(minutes_ahead($node), 60, 'the status shows how far IDs are ahead');
	like($node->status('detail'), qr/New IDs are 3\d{3}\.\d+ s ahead of the clock/, 'in words too');
	cmp_ok($node->time_of($node->draw) - $node->time_of($ahead), '<', 0.002, 'their time stands still');

	$node->clock->set($time + 30);
	cmp_ok($node->time_of($node->next_id), '>=', $time + 30, 'until the clock has passed it');
};

scenario 'no load and no argument widens the gap' => sub {
	my $node = server_with_clock("idgen.layout = 'default sequence=2'");

	$node->draw;
	$node->clock->step(-$HOUR);
	is( $node->sql(
			"SELECT ahead_by AS before FROM idgen_status \\gset
			 SELECT count(*) FROM snowflake_batch(2000);
			 SELECT ahead_by <= interval :'before' + '2ms' FROM idgen_status"),
		"2000\nt", '500 full ticks take as long as they would with a good clock');

	my $last = $node->next_id;
	cmp_ok($node->draw("SELECT snowflake_after($last)"), '>', $last, 'its own IDs can be given');
	$node->fails("SELECT snowflake_after($last + (5000::bigint << 12))", '55006', qr/too far ahead/, 'a later one');
	cmp_ok($node->time_of($node->next_id) - $node->time_of($last), '<', 0.01, 'which moves nothing');
	$node->fails("LOAD 'idgen'; SET idgen.max_clock_wait = 0; SELECT snowflake_after(1::bigint << 52)",
		'55006', qr/too far ahead/, 'nor does one from the far future');
};

scenario 'jitter' => sub {
	my $node = server_with_clock();
	my $load = load($node, clients => 4);

	for my $ms ((1, 2, 7, 30, 100) x 4)
	{
		for my $direction (1, -1, -1, 1)
		{
			$node->clock->step($direction * $ms / 1000);
			$load->wait_for_ids;
		}
	}
	is($load->stop, '', 'IDs go on rising, with no error');
};

scenario 'set back across a restart and a crash' => sub {
	my $node = server_with_clock();
	my $first = $node->draw;
	my $machine_id = $node->machine_id_of($first);

	for my $time ($node->time_of($first), time - $HOUR, time - 30 * $DAY, $BEFORE_EPOCH)
	{
		for my $stop (qw(stop kill_and_wait))
		{
			my $last = $node->status('last_id');

			$node->$stop;
			$node->clock->set($time);
			$node->start;
			cmp_ok($node->next_id, '>', $last, "IDs go on rising after $stop, at $time");
			is($node->status('machine_id, time_waited'), "$machine_id|00:00:00", 'with the machine ID, and no wait');
		}
	}
};

# Sets the clock a year ahead, draws there, and returns the last ID.
sub leap
{
	my ($node) = @_;

	$node->clock->step($YEAR);
	$node->draw;
	return $node->status('last_id');
}

automatic_scenario 'forward a year and back' => sub {
	my $node = server_with_clock();
	$node->sql('CREATE DATABASE idle TEMPLATE postgres');
	my $before = $node->draw;
	my $spoilt = $node->machine_id_of($before);
	my $load = load($node, clients => 8);

	$load->wait_for_ids;
	my $future = leap($node);
	$node->next_id('idle');
	is($node->times_logged(qr/WARNING:  the clock leapt forward by 3153\d{4} s/), 1, 'a leap gives a warning');
	is($node->status('clock_steps_forward'), 1, 'and is counted');
	$load->wait_for_ids(10);
	$node->clock->correct;
	$load->wait_for_ids(10);
	is($load->stop, 'descending', 'no client meets an error');

	my $after = $node->draw;
	my $fresh = $node->machine_id_of($after);
	ok($before < $after && $after < $future, 'IDs are back at the true time');
	isnt($fresh, $spoilt, 'under another machine ID');
	is($node->status("previous_machine_id, now() - machine_id_changed_at < '1h', ahead_by < '1s'"),
		"$spoilt|t|t", 'the status shows the change');

	$node->crash_and_start;
	cmp_ok($node->next_id('idle'), '<', $future, 'a database that has slept through the return does not undo it');
	is($node->next_machine_id, $fresh, 'nor does a crash');
	is($node->times_logged(qr/LOG:  idgen returns to the clock's time/), 1, 'it is done and logged once');

	my $last = $node->next_id;
	$node->clock->step(-2 * $DAY);
	cmp_ok($node->next_id, '>', $last, 'a later step back is not taken for another return');
};

automatic_scenario 'the last day of a leap' => sub {
	my $node = server_with_clock();
	my $each_kind = 'SELECT greatest(snowflake_time(snowflake_next()), hlc_time(hlc_next()), ulid_time(ulid_next()))';

	$node->sql("CREATE DATABASE idle TEMPLATE postgres; $each_kind");
	$node->draw;
	$node->clock->step(25 * $HOUR);
	$node->sql("CREATE TABLE settings AS SELECT hlc_next() AS version; $each_kind", 'idle');
	$node->clock->correct;
	$node->sql($each_kind);

	$node->clock->step(2 * $HOUR);
	$node->restart;
	is($node->sql("$each_kind < now() + '1min'", 'idle'), 't', 'an idle database does not bring the leap back');
	is($node->sql('SELECT hlc_next(version) > version FROM settings', 'idle'), 't', 'its rows can still be updated');
};

automatic_scenario 'two leaps, with the server stopped in between' => sub {
	my $node = server_with_clock();

	$node->draw;
	for my $days (2, 30)
	{
		$node->stop;
		$node->clock->step($days * $DAY);
		$node->start;
		$node->draw;
	}
	my $future = $node->status('last_id');
	$node->kill_and_wait;
	$node->clock->set($BEFORE_EPOCH);
	$node->start;
	cmp_ok($node->draw, '>', $future, 'a clock that is plainly wrong is not returned to');

	$node->clock->correct;
	$node->draw;
	is(minutes_ahead($node), 0, 'the right one is');
};

automatic_scenario 'a leap with no other machine ID to take' => sub {
	my $node = server_with_clock("idgen.layout = 'default machine=1'");

	$node->draw;
	my $future = leap($node);
	$node->clock->correct;
	cmp_ok($node->draw, '>', $future, 'IDs go on from the leap');
};

automatic_scenario 'a pinned server after a leap' => sub {
	my $node = server_with_clock('idgen.machine_id = 1');

	$node->draw;
	my $future = leap($node);
	$node->clock->correct;
	my $warning = $node->messages_of('SELECT snowflake_next()');
	my ($pin) = $warning =~ /WARNING: .*more than a day ahead.*^HINT: .*\((LOAD .*?\(\))\)\.$/ms;
	ok($pin, 'it warns with the remedy') or diag $warning;
	cmp_ok($node->next_id, '>', $future, 'and counts on');
	is(minutes_ahead($node), $YEAR / 60, 'a year ahead');
	$node->fails('SELECT idgen_switch_machine_id()', '55000', qr/cannot switch away/, 'a switch alone');

	my $load = load($node, clients => 4);
	$load->wait_for_ids;
	$node->reload_and_wait($pin =~ s/\.\.\./2/r);
	$load->wait_for_ids(10);
	cmp_ok($node->next_id, '<', $future, 'the remedy works under load');
	is($node->sql('SELECT idgen_switch_machine_id()'), 2, 'a switch is then needless, and no error');
	is($load->stop, 'descending', 'with no error');
	$node->restart;
	cmp_ok($node->draw, '<', $future, 'and outlasts a restart');

	$node->configure(machine_id => 1);
	cmp_ok($node->draw, '>', $future, 'the old pin goes on from its own IDs');
};

automatic_scenario 'a leap of hours, and a switch' => sub {
	my $node = server_with_clock();

	$node->sql('CREATE DATABASE idle TEMPLATE postgres');
	$node->draw;
	$node->clock->step(5 * $HOUR);
	my $future = $node->next_id('idle');
	$node->clock->correct;
	cmp_ok($node->draw, '>', $future, 'under a day, IDs keep their order');

	$node->sql('SELECT idgen_switch_machine_id()');
	$node->restart;
	cmp_ok($node->next_id($_), '<', $future, "until an operator gives it up, also in $_") for qw(postgres idle);
};

scenario 'the last tick of a layout' => sub {
	my $node = server_with_clock('idgen.sequence_start = zero');
	my $last_ms = 1_735_689_600_000 + 2**41 - 1;
	my $machine_id = $node->next_machine_id;

	$node->clock->freeze_at_ms($last_ms);
	$node->draw('SELECT snowflake_batch(4096)');
	is($node->status('last_id'), (((1 << 41) - 1) << 22) + ($machine_id << 12) + 4095, 'it is used to its last ID');
	$node->refuses('2200H', qr/past the end/, 'the last tick, when full');

	$node->clock->freeze_at_ms($last_ms + 1);
	$node->refuses('2200H', qr/past the end/, 'the tick after it');
	$node->restart;
	$node->refuses('2200H', qr/past the end/, 'and after a restart');
};

scenario 'a layout that begins and runs out' => sub {
	# 2^35 milliseconds are 398 days, and they begin tomorrow.
	my $epoch_ms = (time + $DAY) * 1000;
	my $node = server_with_clock("idgen.layout = 'epoch=$epoch_ms time=35'");
	my $warned = "state, detail ~ 'runs out'";
	my $logged = qr/LOG:  idgen's layout runs out within a year/;

	$node->refuses('55000', qr/before the layout's epoch/, 'before the epoch, with no ID to go on from')
	  ->advises(qr/^Correct the clock/);
	$node->clock->step(2 * $DAY);
	$node->draw;
	is($node->status($warned) . $node->times_logged($logged), 'ready|f0', 'a young layout');
	$node->clock->step($YEAR);
	$node->draw;
	is($node->status($warned) . $node->times_logged($logged), 'ready|t1', 'its last year is in the status and the log');

	$node->clock->step($YEAR);
	like($node->messages_of('SELECT snowflake_next()'), qr/WARNING: .*clock is outside the layout/, 'past the end');
	$node->draw;
	my $last = $node->status('last_id');
	cmp_ok($last, '<', 1 << 57, 'IDs go on within the layout');
	$node->fails("CREATE TABLE keys AS SELECT $last + (1::bigint << 40) AS id; SELECT idgen_adopt('keys', 'id', true)",
		'55000', qr/new IDs begin at/, 'an adoption goes by those, and not by the clock');

	$node->configure(layout => "epoch=$epoch_ms time=41");
	$node->sql('SELECT idgen_accept_layout()');
	cmp_ok($node->draw, '>', 1 << 57, 'a longer layout goes back to the clock');
};

automatic_scenario 'id % 16 at a low rate' => sub {
	my $node = server('main');
	my %count;

	$count{ $_ % 16 }++ for $node->note_ids(
		split ' ', $node->sql('SELECT snowflake_next() FROM generate_series(1, 800) n WHERE pg_sleep(0.001 + 0 * n) IS NOT NULL'));

	# Each is expected 50 times. By chance one falls outside these bounds less than once in a billion runs.
	is(scalar(grep { $_ > 8 && $_ < 110 } values %count), 16, 'each remainder gets its share');
};

done_testing();
