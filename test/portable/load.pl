# Many clients at once, full ticks, cancels, and the first ID in every kind of transaction.
use strict;
use warnings;

use Scenario;
use Test::More;
use Wait;

my @CALLS = (
	'INSERT INTO orders SELECT FROM generate_series(1, 20) RETURNING id',
	'BEGIN \; INSERT INTO orders DEFAULT VALUES RETURNING id \; ROLLBACK',
	'BEGIN ISOLATION LEVEL SERIALIZABLE \; SELECT snowflake_next() \; COMMIT',
	'SELECT snowflake_after(snowflake_batch(20))',
	'SELECT snowflake_next() FROM generate_series(1, 300)');

sub orders_in
{
	my ($node) = @_;
	$node->sql('CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next())');
	return $node;
}

# Ticks that are seldom full, often full and always full, in both orders of the fields.
automatic_scenario 'many clients, some of them held up in mid-call' => sub {
	my $node = orders_in(portable_server('main'));
	my $machine_id = 0;

	for my $layout ('default', 'default sequence=5 machine=17', 'default order=sequence-machine sequence=5 machine=17')
	{
		$node->sql("SELECT idgen_accept_layout('$layout'); SELECT idgen_configure(machine_id => " . ++$machine_id . ')');

		my $load = load($node, clients => 10, sql => \@CALLS);
		$load->wait_for_ids;
		ok($load->hold_up('300', sub { $load->wait_for_ids(10) }), "$layout: sessions are stopped now and then");
		is($load->stop, '', "$layout: IDs rise, with no error");

		my $ids = join ',', map { @$_ } $load->ids;
		is($node->sql("SELECT DISTINCT (snowflake_decode(unnest('{$ids}'::bigint[]))).machine_id"),
			$machine_id, "$layout: none spills into another machine ID");
	}
};

automatic_scenario 'full ticks' => sub {
	my $node = portable_server('main');

	for my $layout ('default sequence=0', 'default sequence=1', 'js53', 'sonyflake sequence=2')
	{
		$node->sql("CREATE DATABASE \"$layout\" TEMPLATE postgres", 'template1');
		is( $node->sql(
				"SELECT idgen_configure('$layout') \\g /dev/null
				 SELECT count(*) FILTER (WHERE id <= previous), count(*) FILTER (WHERE snowflake_time(id) > at),
					count(DISTINCT snowflake_time(id)) > 1
				 FROM (SELECT id, at, lag(id) OVER () AS previous FROM (
					SELECT snowflake_next() AS id, clock_timestamp() AS at
					FROM generate_series(1, CASE '$layout' WHEN 'js53' THEN 3000 ELSE 60 END)) x) y", $layout),
			'0|0|t', "$layout: they are waited out, and no ID is ahead of the clock");
	}

	$node->draw;
	is($node->sql('SELECT count(DISTINCT snowflake_next() % 4) FROM generate_series(1, 100) n
		WHERE pg_sleep(0.001 + 0 * n) IS NOT NULL'), 4, 'at a low rate, id % n spreads');

	$node->sql("SELECT idgen_accept_layout('default tick=1min sequence=1')");
	my $waiter = $node->blocked_sql('SELECT snowflake_batch(100)', "wait_event = 'PgSleep'");
	is($node->sql("SELECT count(*) FROM pg_locks WHERE relation = 'idgen_catalog.generator_lock'::regclass"),
		0, 'a call waits without the lock');
	$node->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
	like($waiter->(), qr/57014/, 'and can be cancelled');
};

scenario 'calls are cancelled and terminated at any point' => sub {
	my $node = portable_server('main', layout => 'default sequence=3');
	my $load = load($node, clients => 4, sql => ['SELECT snowflake_batch(40)']);

	$load->wait_for_ids;

	# A signal that finds a session idle does nothing, and on a busy machine most do.
	for my $signal ([ 'cancel', 'canceling statement', 20 ], [ 'terminate', 'terminating connection', 3 ])
	{
		my ($verb, $message, $count) = @$signal;

		wait_until "the log has \"$message\"", sub {
			$node->sql(
				"SELECT pg_${verb}_backend(pid), pg_sleep(0.002) FROM pg_stat_activity, generate_series(1, $count / 2)
				 WHERE application_name = 'load'");
			return $node->times_logged($message) >= $count;
		};
	}
	$load->wait_for_ids(5);
	like($load->stop, qr/^57014( 57P01)?( lost)?$/, 'clients meet nothing else, and their IDs rise');
};

# A call waits at its first use of a sequence that another session is altering, and is cancelled there.
automatic_scenario 'a cancel as the generator takes a machine ID' => sub {
	my $node = portable_server('main');
	my $blocker = $node->background_psql('postgres');

	$node->draw;
	$blocker->query_safe('BEGIN; ALTER SEQUENCE idgen_catalog.opened_during OWNED BY NONE');
	my $finish = $node->blocked_sql('SELECT idgen_configure(region => 7); SELECT snowflake_next()');
	$node->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'");
	like($finish->(), qr/57014/, 'the change of the settings is undone');
	$blocker->quit;
	is($node->next_machine_id, $node->sql("SELECT machine_id FROM idgen_leases WHERE valid_until = 'infinity'"),
		'and the machine ID in use is the one on record');
};

scenario 'the first ID after a start, in a transaction that stays open' => sub {
	my $node = orders_in(portable_server('main', conf => 'max_prepared_transactions = 1'));

	for my $end ('ROLLBACK', "PREPARE TRANSACTION 'first'")
	{
		$node->restart;
		my $first = $node->background_psql('postgres');
		my ($id) = $node->note_ids(
			scalar $first->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO orders DEFAULT VALUES RETURNING id'));

		is( $first->query_safe(
				"SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype IN ('relation', 'advisory')
				 AND mode NOT IN ('AccessShareLock', 'RowExclusiveLock')"),
			0, 'it keeps no lock but those that any sequence takes');
		cmp_ok($node->draw, '>', $id, 'others go on');
		$first->query_safe($end);
		$first->quit;
		is($node->next_machine_id, $node->machine_id_of($id), "and keep its machine ID after $end");
	}
	$node->restart;
	ok($node->draw, 'a prepared transaction holds up no new holder');
	$node->sql("COMMIT PREPARED 'first'");

	# If the first ID wrote to a table, this transaction would be a pivot, and fail.
	$node->restart;
	my $pivot = $node->background_psql('postgres');
	$pivot->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM orders');
	$node->sql('BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE idgen_status; INSERT INTO orders VALUES (1); COMMIT');
	my $before = $node->sql('SELECT last_value FROM idgen_catalog.machine_id');
	my ($id) = $node->note_ids(scalar $pivot->query_safe('SELECT snowflake_next(); COMMIT'));
	$pivot->quit;
	is($node->machine_id_of($id) == $before, pinned(), 'a serializable one gets a new machine ID too');
	cmp_ok($node->draw('ALTER SEQUENCE idgen_catalog.first_id RESTART; SELECT snowflake_next()'), '>', $id,
		'and IDs go on after a tool has reset a sequence');

	like($node->messages_of('BEGIN READ ONLY; SELECT snowflake_next()'), qr/25006/, 'a read-only one gets no ID');
	is($node->sql('BEGIN READ ONLY; SELECT state FROM idgen_status'), 'refusing', 'as the status foretells');
	cmp_ok($node->sql('SELECT lastval() FROM snowflake_next()'), '<', 0, 'lastval() is never an ID');
};

done_testing();
