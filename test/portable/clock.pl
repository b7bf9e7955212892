# A clock that steps, leaps or lies outside the layout.
use strict;
use warnings;

use Scenario;
use Test::More;
use Wait;

my $DAY = 86_400;

scenario 'steps back, also across a restart and a crash' => sub {
	my $node = portable_server('main', fake_clock => 1, layout => 'default sequence=4', conf => 'restart_after_crash = on');
	my $time = $node->time_of($node->draw);
	my $load = load($node, clients => 3);

	for my $seconds (0.003, 2, 3600, 3 * $DAY, 10 * 365 * $DAY)
	{
		$load->wait_for_ids(20);
		$node->clock->step(-$seconds);
	}
	$load->wait_for_ids(20);
	is($load->stop, '', 'IDs go on rising, also before the epoch');

	my %faults = (
		'a restart' => sub { $node->restart },
		'kill -9' => sub { $node->crash_and_start },
		'kill -9 of one backend' => sub {
			my $restarts = $node->times_logged('ready to accept');
			kill 'KILL', $node->as_superuser("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
			wait_until 'the server is back', sub { $node->times_logged('ready to accept') > $restarts };
		});
	for my $name (sort keys %faults)
	{
		$node->clock->set($time);
		$node->draw;
		my $last = $node->next_id;
		$faults{$name}->();
		my $id = $node->draw_at($time);
		cmp_ok($id, '>', $last, "and after $name");
		is($node->machine_id_of($id) == $node->machine_id_of($last), pinned(), 'only a pin keeps the machine ID');
	}
};

automatic_scenario 'no load or argument takes the generator further from the clock' => sub {
	my $node = portable_server('main', fake_clock => 1, layout => 'default tick=10ms sequence=2');

	$node->draw;
	$node->clock->step(-60);
	my $before = $node->status('extract(epoch FROM ahead_by)');
	$node->draw('SELECT snowflake_batch(100); SELECT idgen_catalog.issue(9223372036854775807) FROM generate_series(1, 30)');
	cmp_ok($node->status('extract(epoch FROM ahead_by)'), '<=', $before + 0.03, 'the lead has not grown');
	like($node->status('detail'), qr/clock is behind/, 'and the status tells of it');

	$node->clock->step(120);
	for (1 .. 4)
	{
		$node->restart;
		$node->next_id;
	}
	cmp_ok($node->status('extract(epoch FROM ahead_by)'), '<=', 1.05, 'restarts pile up no lead');
};

# With a pin, only the time keeps IDs apart.
scenario 'leaps forward and comes back' => sub {
	my $node = portable_server('main', fake_clock => 1, layout => 'default sequence=0');
	my $start = time;
	my $leap = $start + 30 * $DAY;
	my $near = sub { abs($node->time_of($_[0]) - $_[1]) < 600 };

	for my $round ('first, before any ID,', 'second')
	{
		ok($near->($node->draw_at($leap), $leap), "IDs follow the $round leap");
		$node->restart if $round eq 'second';
		ok($near->($node->draw_at($start), $start), 'and return with the clock');
	}
	is($node->times_logged('WARNING:  idgen has returned'), 2, 'with a warning each time');

	# The clock runs into the times that the leaps have used.
	$node->draw_at($leap - 0.05);
	$node->draw_at($leap);

	my $last = $node->next_id;
	cmp_ok($node->draw_at($leap - 3600), '>', $last, 'after a step of an hour, they go on from the last');
};

automatic_scenario 'the ends of the layout' => sub {
	my $node = portable_server('main', fake_clock => 1, layout => 'epoch=2400-01-01 time=12 sequence=0');
	my $epoch = 13_569_465_600;

	$node->refuses('55000', qr/before the layout's epoch/, 'a clock before the epoch');
	$node->clock->set($epoch + 60);
	$node->refuses('2200H', qr/past the end/, 'a clock past the end');

	$node->sql("SELECT idgen_configure('epoch=2400-01-01 tick=1min time=3 sequence=12')");
	my $id = $node->draw;
	like($node->status('detail'), qr/ends within a year/, 'the status warns of the end');
	cmp_ok($node->draw_at($epoch + $DAY), '>', $id, 'with an earlier ID, such a clock is ignored');

	$node->draw_at($epoch + 7 * 60, 'SELECT snowflake_next()');
	$node->fails('SELECT snowflake_batch(5000)', '2200H', qr/past the end/, 'the last tick is full');
};

done_testing();
