# Version 7 UUIDs, ULIDs and ObjectIDs under load, clock steps and crashes.
use strict;
use warnings;

use Errno 'EIO';
use Fleet;
use Scenario;
use Test::More;

my $DAY = 86400;
my @ORDERED = map { "SELECT $_ FROM generate_series(1, 5)" } 'uuid_v7_next()', 'ulid_next()';
my $EACH_KIND =
  'SELECT unnest(ARRAY[uuid_v7_next()::text, ulid_next()::text, objectid_next()]) FROM generate_series(1, 100)';

# How far their times are from the server's clock, in whole minutes.
sub minutes_ahead
{
	my ($node) = @_;
	return $node->sql(
		'SELECT DISTINCT round(extract(epoch FROM at - clock_timestamp()) / 60)
		FROM unnest(ARRAY[uuid_v7_time(uuid_v7_next()), ulid_time(ulid_next())]) at');
}

automatic_scenario 'one order across sessions, within a millisecond too' => sub {
	my $node = server('main', fake_clock => 1);

	$node->sql('CREATE UNLOGGED TABLE ids (uuid uuid, ulid ulid);
		CREATE UNLOGGED TABLE latest AS SELECT uuid_v7_next() AS uuid, ulid_next() AS ulid');
	my $script = q{
		INSERT INTO ids SELECT uuid_v7_next(), ulid_next() FROM generate_series(1, 100);
		SELECT 1 / (uuid_v7_next() > uuid AND ulid_next() > ulid)::int FROM latest;
		UPDATE latest SET uuid = uuid_v7_next(), ulid = ulid_next();
	};
	for my $clock ('running', 'standing')
	{
		$node->clock->freeze_at_ms(time * 1000) if $clock eq 'standing';
		$node->clients_run("with the clock $clock, each exceeds those returned before its call", 50, $script);
	}
	is( $node->sql(
			'SELECT count(DISTINCT left(uuid::text, 21)), count(DISTINCT left(ulid::uuid::text, 18)) FROM ids'),
		'80000|80000', 'they differ even without their random bits');
	$node->draw('SELECT uuid FROM ids UNION ALL SELECT ulid::uuid FROM ids');
};

automatic_scenario 'the clock steps back' => sub {
	my $node = server('main', fake_clock => 1, conf => 'idgen.max_clock_wait = 0');
	my $load = load($node, clients => 4, sql => \@ORDERED);

	for my $seconds (-0.5, -3600, -22 * 3600)
	{
		$load->wait_for_ids(10);
		$node->clock->step($seconds);
	}
	$load->wait_for_ids(10);
	is($load->stop, '', 'they go on rising');
	is(minutes_ahead($node), 23 * 60, 'from the last time');
	is($node->status('time_waited'), '00:00:00', 'with no wait');
	$node->sql('CHECKPOINT');

	$node->crash_and_start;
	is(minutes_ahead($node), 23 * 60, 'also after a crash');
	$node->clock->step(-400 * $DAY);
	is(minutes_ahead($node), (23 + 400 * 24) * 60, 'and with a clock that is plainly wrong');

	$node->clock->correct;
	is(minutes_ahead($node), 0, 'until the clock catches up');
};

automatic_scenario 'the clock leaps far forward and comes back' => sub {
	my $node = server('main', fake_clock => 1);
	my $load = load($node, clients => 4, sql => \@ORDERED);

	$load->wait_for_ids;
	$node->clock->step(400 * $DAY);
	$load->wait_for_ids(10);
	is($load->stop, '', 'they follow the leap');

	$node->clock->correct;
	like($node->messages_of($ORDERED[0]), qr/WARNING: .*sort before earlier ones/, 'the next call is warned');
	is($node->messages_of($ORDERED[1]), '', 'and no other');
	is(minutes_ahead($node), 0, 'they carry the present time');
	is(load_side_by_side([$node], sql => \@ORDERED), '', 'and rise again');
};

automatic_scenario 'a call reads the time in a leap, and goes on after the return' => sub {
	my $node = server('main', fake_clock => 1);

	$node->sql('CREATE DATABASE other TEMPLATE postgres');
	$node->clock->step(400 * $DAY);
	$node->draw($ORDERED[0], 'other');

	# A call reads the time and then its database's record, so a lock on that holds it up.
	my $locker = $node->background_psql('postgres');
	$locker->query_safe('BEGIN; ALTER SEQUENCE idgen_catalog.uuid_horizon RENAME TO locked');
	my $call = $node->blocked_sql("SELECT uuid_v7_time(uuid_v7_next()) < clock_timestamp() + '1min'");

	$node->clock->correct;
	$node->draw($ORDERED[0], 'other');
	$locker->query_safe('ROLLBACK');
	$locker->quit;
	is($call->(), 't', 'it gives the present time');
	is(minutes_ahead($node), 0, 'as does the next');
	is($node->times_logged(qr/WARNING: .*sort before earlier ones/), 1, 'they return once');
};

automatic_scenario 'the call that returns inherits a horizon from the leap' => sub {
	my $node = server('main', fake_clock => 1);

	$node->sql('CREATE DATABASE other TEMPLATE postgres');
	$node->clock->step(400 * $DAY);
	$node->draw($ORDERED[0]);
	$node->restart;
	$node->draw($ORDERED[0], 'other');

	$node->clock->correct;
	is(minutes_ahead($node), 0, 'it does not follow that horizon');
	is($node->times_logged(qr/WARNING: .*sort before earlier ones/), 1, 'they return once');
};

automatic_scenario 'a crash and a copy, with the clock at the same instant' => sub {
	my $node = server('main', fake_clock => 1);
	my $copy = $node->copy('copy', fake_clock => 1);
	my $instant = time * 1000;
	my %stamps;

	for my $server ($node, $node, $copy)
	{
		# A database that has no record lets each start from the clock.
		$server->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
		$server->crash_and_start;
		$server->clock->freeze_at_ms($instant);
		$stamps{ substr $server->draw($EACH_KIND), 0, 18 } = 1;
		$server->draw($EACH_KIND);
		$server->clock->correct;
	}
	is(scalar keys %stamps, 1, 'only the random bits tell them apart');
};

automatic_scenario 'a standby, no lease and a failing disk' => sub {
	my $primary = server('primary');
	my $standby = $primary->copy('standby', has_streaming => 1);
	my $member = member('member', server('down', empty => 1), faulty_disk => 1);

	$member->disk->fail_at('write', EIO);
	for my $node ($standby, $member)
	{
		like($node->messages_of('SELECT snowflake_next()'), qr/ERROR:  (25006|55006)/, 'there are no Snowflakes');
		is(load_side_by_side([$node], sql => \@ORDERED), '', 'UUIDs and ULIDs rise');
		ok($node->draw("$EACH_KIND UNION ALL VALUES (nanoid_next()), (cuid2_next())"), 'the others flow');
	}
};

done_testing();
