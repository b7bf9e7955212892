# Many clients at once.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

scenario '32 clients in several tables and databases' => sub {
	my $node = server('main');
	$node->sql(
		'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next());
		 CREATE TABLE events (LIKE orders INCLUDING ALL);
		 CREATE DATABASE second TEMPLATE postgres;
		 CREATE DATABASE third TEMPLATE postgres');

	my $load = load(
		$node,
		clients => 32,
		databases => [qw(postgres second third)],
		sql => [
			'INSERT INTO orders SELECT FROM generate_series(1, 20) RETURNING id',
			'INSERT INTO events DEFAULT VALUES RETURNING id',
			'BEGIN \; INSERT INTO events DEFAULT VALUES RETURNING id \; ROLLBACK',
			'SELECT snowflake_after(snowflake_batch(20))',
			'SELECT snowflake_next()'
		]);
	$load->wait_for_ids(200);
	is($load->stop, '', 'no client meets an error');

	is($node->status('clock_steps_back, clock_steps_forward, refusals'),
		'0|0|0', 'no alarm is counted');
	unlike(slurp_file($node->logfile), qr/clock/, 'or logged');
};

scenario 'full ticks' => sub {
	my $node = server('main',
		conf => "idgen.layout = 'default sequence=2'\nidgen.max_clock_wait = 0");
	my $machine_id = $node->next_machine_id;
	my $load = load(
		$node,
		clients => 8,
		sql => [
			'SELECT snowflake_batch(10)',
			'SELECT snowflake_next() FROM generate_series(1, 10)',
			'SELECT snowflake_after(0) FROM generate_series(1, 10)'
		]);

	$load->wait_for_ids(20);
	is($load->stop, '', 'they are waited out');
	is( $node->status(
			'full_ticks > 0, snowflake_time(last_id) <= clock_timestamp()'),
		't|t',
		'without running ahead of the clock');
	is( $node->sql(
			'SELECT DISTINCT (snowflake_decode(snowflake_batch(100))).machine_id'
		),
		$machine_id,
		'or into another machine ID');
};

# Most IDs are taken with no lock, so nothing waits for a session that stands still.
scenario 'sessions are held up in mid-call while the machine ID changes' => sub {
	my $node = server('main', conf => "idgen.layout = 'default machine=6 sequence=16'");
	$node->sql(
		'CREATE UNLOGGED TABLE runs (ids bigint[]);
		 ALTER TABLE runs ALTER ids SET STORAGE EXTERNAL');

	my @calls = (('snowflake_next()') x 2, 'snowflake_batch(5)', 'snowflake_after(0)');
	my $load = load(
		$node,
		clients => scalar @calls,
		sql => [
			map {
				"INSERT INTO runs SELECT ARRAY(SELECT $_ FROM (SELECT generate_series(1, 400)) x)
				 RETURNING ids[1]"
			} @calls
		]);
	$load->wait_for_ids;

	my @pins = map { (63, 0) } 1 .. 5;
	my $change_pins = sub {
		for my $pin (@pins)
		{
			$node->configure(machine_id => $pin);
			$load->wait_for_ids(5);
		}
	};
	ok($load->hold_up('runs', $change_pins), 'they were held up throughout');
	is($load->stop, '', 'no client meets an error');

	$node->sql(
		'CREATE VIEW ids AS
		 SELECT id, id <= before AS descends
		 FROM runs, unnest(ids, 0::bigint || ids) pairs (id, before) WHERE id IS NOT NULL');
	is( $node->sql('SELECT count(*), count(DISTINCT id), max(id), bool_or(descends) FROM ids'),
		$node->status('ids_issued, ids_issued, last_id, false'),
		'each ID is issued once, in order, and counted');
	like(
		$node->sql(
			"SELECT string_agg(machine::text, ' ' ORDER BY id)
			 FROM (SELECT id, id >> 16 & 63 AS machine, lag(id >> 16 & 63) OVER (ORDER BY id) AS before FROM ids) x
			 WHERE machine IS DISTINCT FROM before"),
		qr/^\d+ @pins$/,
		'and none has a machine ID that had been left');
};

scenario 'a race for the first ID' => sub {
	my $node = server('main');
	my @databases = qw(postgres other);
	$node->sql('CREATE DATABASE other TEMPLATE postgres');

	for my $occasion ('ever', 'after a crash')
	{
		my @gates = map { $node->background_psql($_) } @databases;
		$_->query_safe('SELECT pg_advisory_lock(1)') for @gates;
		my $load = load(
			$node,
			clients => 32,
			databases => \@databases,
			sql =>
			  ['SELECT snowflake_next() FROM pg_advisory_xact_lock_shared(1)']);
		$node->wait_for_sql('SELECT count(*) = 32 FROM pg_locks WHERE NOT granted');

		$node->sql(
			"SELECT pg_terminate_backend(pid) FROM pg_locks
			 WHERE locktype = 'advisory' AND granted");
		$load->wait_for_ids;
		is($load->stop, '', "the first ID $occasion: every client gets one");
		$_->quit for @gates;
		$node->crash_and_start;
	}
	is($node->times_logged(qr/idgen took machine ID/),
		1, 'they take one machine ID between them');
};

scenario 'cancel and terminate in mid-wait' => sub {
	my $node =
	  server('main', fake_clock => 1, conf => "idgen.on_clock_behind = refuse\nidgen.max_clock_wait = '2h'");
	my $load = load($node, clients => 8);
	my $sleepers = "FROM pg_stat_activity
		WHERE application_name = 'load' AND wait_event_type = 'Extension'";

	$load->wait_for_ids(50);
	$node->clock->step(-3600);
	for my $signal (qw(pg_cancel_backend pg_terminate_backend))
	{
		$node->wait_for_sql("SELECT count(*) = 8 $sleepers");
		my $calls = $node->sql("SELECT array_agg(query_start) $sleepers");
		$node->sql(
			"SELECT $signal(pid) FROM pg_stat_activity
			 WHERE application_name = 'load'");
		$node->wait_for_sql(
			"SELECT count(*) = 8 $sleepers AND query_start <> ALL ('$calls')");
	}
	like(
		$node->messages_of(
			"SET statement_timeout = '50ms'; SELECT snowflake_next()"),
		qr/ERROR:  57014/,
		'a wait obeys statement_timeout');
	like($node->status('state, refusals, detail'),
		qr/^waiting\|0\|.*clock is behind/, 'none of that is a refusal');

	$node->clock->correct;
	$load->wait_for_ids;
	is($load->stop, '57014 lost', 'the waits end when the clock is put right');
	is($node->status("time_waited > '0'"), 't', 'their time is counted');
};

scenario 'a reload of each setting under load' => sub {
	my $node = server('main');
	$node->sql('CREATE DATABASE other TEMPLATE postgres');
	my $load = load($node, clients => 8, databases => [qw(postgres other)]);

	# IDs must keep ascending even when the pin changes to a lower machine ID.
	for my $change (
		[ max_clock_lead => '5s' ], [ max_clock_lead => undef ],
		[ max_clock_wait => 0 ], [ max_clock_wait => undef ],
		[ sequence_start => 'zero' ], [ sequence_start => undef ],
		[ on_clock_behind => 'refuse' ], [ on_clock_behind => undef ],
		[ region => 3 ], [ region => undef ],
		[ machine_id => 1023 ], [ machine_id => 0 ],
		[ machine_id => 1023 ], [ machine_id => pinned() ? 1 : -1 ])
	{
		$node->configure(@$change);
		$load->wait_for_ids(5);
	}
	is($load->stop, '', 'IDs go on rising, with no error');

	$load = load($node, clients => 8, databases => [qw(postgres other)]);
	$load->wait_for_ids;
	$node->configure(layout => 'default machine=6 sequence=16');
	$load->wait_for('55000');
	$node->refuses('55000', qr/layout differs/, 'a new layout')
	  ->call('idgen_accept_layout');
	$load->wait_for_ids;
	is($load->stop, '55000', 'IDs go on rising once it is accepted');
};

done_testing();
