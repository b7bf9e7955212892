# Promoted standbys, restored dumps and upgraded servers go on above the rows
# that they inherit, whatever their clocks say.
use strict;
use warnings;

use List::Util 'uniq';
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $HOUR = 3600;
my $DAY = 24 * $HOUR;
my @COLUMNS = qw(snowflake hybrid lamport uuid ulid);
my $INSERT = 'INSERT INTO keys SELECT FROM generate_series(1, 200) RETURNING snowflake';

sub server_with_keys
{
	my (%options) = @_;
	my $node = server('old', fake_clock => 1, %options);

	$node->sql(
		'CREATE TABLE keys (
			snowflake bigint PRIMARY KEY DEFAULT snowflake_next(), hybrid bigint DEFAULT hlc_next(),
			lamport bigint DEFAULT lamport_next(), uuid uuid DEFAULT uuid_v7_next(), ulid ulid DEFAULT ulid_next(),
			is_new boolean DEFAULT false)');
	return $node;
}

# Each takes a server and work for it, and returns its successor, which has drawn nothing.
my %SUCCESSIONS = (
	promotion => sub {
		my ($old, $work) = @_;
		my $new = $old->copy('standby' . $old->port, has_streaming => 1, fake_clock => 1);

		$work->();
		$old->wait_for_catchup($new);
		$old->stop('immediate');
		$new->promote;
		return $new;
	},
	'a dump' => sub {
		my ($old, $work) = @_;
		my $new = server('new', fake_clock => 1);

		$work->();
		$new->restore_dump_of($old);
		return $new;
	},
	pg_upgrade => sub {
		my ($old, $work) = @_;
		my $new = server('new', empty => 1, fake_clock => 1);

		$work->();
		$old->stop;
		$new->upgrade_from($old) or die 'pg_upgrade failed';
		$new->start;
		return $new;
	});

# The columns in which a new row is not above all old ones.
sub out_of_order
{
	my ($node) = @_;

	$node->note_ids(split ' ',
		$node->sql('INSERT INTO keys (is_new) SELECT true FROM generate_series(1, 200) RETURNING snowflake'));
	return join ' ', grep {
		$node->sql("SELECT (SELECT $_ FROM keys WHERE is_new ORDER BY 1 LIMIT 1) <=
			(SELECT $_ FROM keys WHERE NOT is_new ORDER BY 1 DESC LIMIT 1)") ne 'f'
	} @COLUMNS;
}

for my $how (sort keys %SUCCESSIONS)
{
	scenario "$how, with the new clock an hour behind" => sub {
		my $old = server_with_keys();
		my $new = $SUCCESSIONS{$how}->(
			$old,
			sub {
				$old->sql('SELECT lamport_next(1000000000000)');
				$old->draw($INSERT);
			});

		$new->clock->step(-$HOUR);
		is($new->sql('SELECT bool_and(hlc_next(hybrid) > hybrid) FROM keys'), 't', 'its rows are not too far ahead');
		$new->refuses('55000', qr/held by another server/, 'the pin')->call('idgen_take_over') if pinned();
		is(out_of_order($new), '', 'every kind of value goes on above the rows');
		is($new->status('refusals, time_waited'), (pinned() ? 1 : 0) . '|00:00:00', 'with no wait');
	};
}

for my $clock ([ 'a month behind' => time - 30 * $DAY ], [ 'before the epoch' => 1_000_000_000 ])
{
	automatic_scenario "promotion, with the new clock $clock->[0]" => sub {
		my $old = server_with_keys();
		my $new = $SUCCESSIONS{promotion}->($old, sub { $old->draw($INSERT) });

		$new->clock->set($clock->[1]);
		is(out_of_order($new), '', 'a clock that is plainly wrong is not followed');
	};
}

automatic_scenario 'clients rush at a standby as it is promoted' => sub {
	my $old = server_with_keys();
	my $new = $old->copy('new', has_streaming => 1, fake_clock => 1);

	$new->clock->step(-$HOUR);
	my $load = load($new, clients => 8, sql => [
		'SELECT hlc_next(), uuid_v7_next() \gset
		 INSERT INTO keys (is_new) VALUES (true) RETURNING snowflake']);
	$old->draw($INSERT);
	$load->wait_for('25006');
	$old->wait_for_catchup($new);
	$new->promote;
	$load->wait_for_ids(10);
	is($load->stop, '25006', 'sessions from before the promotion go on');
	is(out_of_order($new), '', 'and none of them draws below the rows');
};

automatic_scenario 'values from read-only and parallel queries' => sub {
	my $old = server_with_keys();
	my $values = 'snowflake_next(), hlc_next(), lamport_next(), uuid_v7_next(), ulid_next()';
	my $new = $SUCCESSIONS{promotion}->(
		$old,
		sub {
			$old->sql("BEGIN READ ONLY; SELECT ROW($values, false) AS drawn \\gset
				ROLLBACK; INSERT INTO keys SELECT (:'drawn'::keys).*");
			$old->clock->step(60);
			$old->sql("CREATE TABLE hundred WITH (parallel_workers = 2) AS SELECT generate_series(1, 100);
				SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET parallel_leader_participation = off;
				CREATE TABLE made AS SELECT $values FROM hundred; INSERT INTO keys TABLE made");
			is($old->sql('SELECT count(*) FROM idgen_leases'), 0, 'neither leaves a claim');
		});

	$new->clock->step(-$HOUR);
	is(out_of_order($new), '', 'both leave horizons');
};

automatic_scenario 'a dump restored under running sessions' => sub {
	my $old = server_with_keys();
	my $new = server('new', fake_clock => 1);

	$new->clock->step(-$HOUR);
	my $load = load($new, clients => 4,
		sql => [ map { "SELECT $_()" } qw(snowflake_next hlc_next lamport_next uuid_v7_next) ]);
	$old->sql('SELECT lamport_next(1000000000000)');
	$old->draw($INSERT);
	$load->wait_for_ids;
	$new->restore_dump_of($old);
	$load->wait_for_ids;
	is($load->stop, '', 'they go on');
	is(out_of_order($new), '', 'above the restored rows');
};

for my $when (qw(before after))
{
	automatic_scenario "a failover $when the old clock came back from a leap" => sub {
		my $old = server_with_keys();
		my $new = $SUCCESSIONS{promotion}->(
			$old,
			sub {
				$old->draw($INSERT);
				$old->clock->step(400 * $DAY);
				$old->draw("BEGIN; $INSERT; ROLLBACK");
				return if $when eq 'before';
				$old->clock->step(-400 * $DAY + $HOUR);
				$old->draw($INSERT);
			});

		is(out_of_order($new), '', 'values go on above those from the true time');
		is( $new->sql(
				"SELECT greatest(snowflake_time(snowflake_next()), hlc_time(hlc_next()), ulid_time(ulid_next()))
					< now() + '2h'"),
			't', 'and do not follow the leap');
	};
}

# In a database of its own, which leaves the record of the other as it is.
sub give_up_a_leap
{
	my ($node) = @_;

	$node->sql('CREATE EXTENSION idgen', 'template1');
	for my $seconds (20 * $HOUR, -20 * $HOUR)
	{
		$node->clock->step($seconds);
		$node->sql('SELECT snowflake_next(), hlc_next()', 'template1');
	}
	return $node->sql('SELECT idgen_reset_hlc(), idgen_switch_machine_id()', 'template1');
}

for my $how ('promotion', 'a dump')
{
	automatic_scenario "$how, after an operator has given up a leap" => sub {
		my $old = server_with_keys();

		give_up_a_leap($old);
		my $new = $SUCCESSIONS{$how}->($old, sub { $old->draw($INSERT) });
		give_up_a_leap($new) if $how eq 'a dump';
		$new->clock->step(-$HOUR);
		is(out_of_order($new), '', 'that does not cover what the server inherits later');
	};
}

automatic_scenario 'the condition for a take-over' => sub {
	my $old = server_with_keys(conf => 'idgen.machine_id = 1');
	my $last;
	my $new = $SUCCESSIONS{promotion}->(
		$old,
		sub {
			$old->draw($INSERT);
			$old->clock->step(60);
			$last = $old->draw("BEGIN; $IdgenNode::BURST; ROLLBACK");
			$old->wait_for_sql(
				"SELECT pg_current_wal_flush_lsn() >= pg_lsn '" . $old->sql('SELECT pg_current_wal_insert_lsn()') . "'");
		});

	like($new->status('detail'), qr/this database has all that it wrote/, 'with a record, the clock does not matter');
	my $horizon = $new->sql('SELECT last_value FROM idgen_catalog.snowflake_horizon');
	$new->sql("SELECT setval('idgen_catalog.snowflake_horizon', 0)");
	like($new->status('detail'), qr/stopped for good and this clock is past its last ID/, 'without one, it does');
	$new->sql("SELECT setval('idgen_catalog.snowflake_horizon', $horizon); SELECT idgen_take_over()");
	cmp_ok($new->draw, '>', $last, 'the record also covers IDs that were rolled back');
};

automatic_scenario 'a take-over after a leap' => sub {
	my $old = server_with_keys(conf => 'idgen.machine_id = 1');
	my $future;
	my $new = $SUCCESSIONS{promotion}->(
		$old,
		sub {
			$old->draw($INSERT);
			$old->clock->step(400 * $DAY);
			$future = $old->draw;
		});

	$new->sql('SELECT idgen_take_over()');
	$new->crash_and_start;
	cmp_ok($new->draw, '>', $future, 'it starts above the horizon, however far ahead that is');
	$new->draw_at($new->time_of($future));
};

automatic_scenario 'failover after failover' => sub {
	my $node = server_with_keys(conf => 'idgen.layout = js53');
	my @machine_ids;

	for my $round (1 .. 20)
	{
		my $old = $node;

		$node = $SUCCESSIONS{promotion}->($old, sub { push @machine_ids, $old->machine_id_of($old->draw($INSERT)) });
		$node->clock->step(-60 * $round);
	}
	is(out_of_order($node), '', 'INSERTs go on');
	is(scalar(uniq @machine_ids[ 0 .. 14 ]), 15, 'each machine ID is used before any is reused');
	is(scalar(uniq @machine_ids[ $_ - 8 .. $_ ]), 9, 'and then one from the older half') for 15 .. 19;
	is($node->status('previous_machine_id, free_machine_ids'), "$machine_ids[-1]|0", 'the status shows the last change');
};

done_testing();
