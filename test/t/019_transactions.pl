# Whoever draws first writes the server's claim, whatever becomes of that transaction.
use strict;
use warnings;

use Scenario;
use Test::More;

my $BURST = $IdgenNode::BURST;
my $ONE = 'SELECT snowflake_next()';
my $ROWS = 'SELECT count(*) FROM idgen_leases';

# Their IDs have reached the client. Those that can write leave a row.
for my $case (
	[ 'a transaction that rolls back' => "BEGIN; $BURST; ROLLBACK", 1 ],
	[ 'a savepoint' => "BEGIN; SAVEPOINT s; $BURST; ROLLBACK TO s; COMMIT", 1 ],
	[
		'a prepared transaction' =>
		  "BEGIN; $BURST; PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'", 1
	],
	[ 'a read-only transaction' => "BEGIN READ ONLY; $BURST; COMMIT", 0 ],
	[
		'a parallel worker' => "
		SET parallel_setup_cost = 0;
		SET parallel_tuple_cost = 0;
		SET parallel_leader_participation = off;
		SELECT in_worker() FROM hundred", 0
	])
{
	my ($name, $sql, $rows) = @$case;

	scenario "the first ID in $name" => sub {
		my $node = server(
			'main',
			fake_clock => 1,
			conf => 'max_prepared_transactions = 1');
		$node->sql(
			q{
			CREATE TABLE hundred WITH (parallel_workers = 2)
				AS SELECT generate_series(1, 100);
			CREATE FUNCTION in_worker() RETURNS bigint PARALLEL SAFE BEGIN ATOMIC
				SELECT snowflake_next() FROM pg_stat_activity, pg_sleep(0.001)
				WHERE pid = pg_backend_pid() AND leader_pid IS NOT NULL;
			END});

		my $first = $node->draw($sql);
		my $last = $node->status('last_id');
		is($node->sql($ROWS), $rows, "it leaves $rows row(s)");

		$node->crash_and_start;
		cmp_ok($node->draw_at($node->time_of($first), "$sql; $ONE; $ONE"),
			'>', $last, 'and a horizon');
		is( $node->sql('SELECT machine_id FROM idgen_leases'),
			$node->machine_id_of($first),
			'after the next ID there is one row, for the same machine ID');
	};
}

scenario 'first IDs that roll back, again and again' => sub {
	my $node = server('main');

	$node->draw("BEGIN; $ONE; ROLLBACK;" x 500);
	is($node->sql($ROWS), 1, 'the first has written the row');
	is($node->sql("SELECT pg_relation_size('idgen_catalog.claims')"), 8192, 'and no dead ones pile up');
};

scenario 'the first ID in a prepared transaction that stays' => sub {
	my $node = server('main', conf => 'max_prepared_transactions = 1');
	my $standby = $node->copy('standby', has_streaming => 1);

	$node->draw("BEGIN; $BURST; PREPARE TRANSACTION 'p'");
	$node->crash_and_start;
	is($node->sql($ROWS), 1, 'the row is there after a crash');
	ok($node->draw, 'others do not wait for it');

	$node->sql("ROLLBACK PREPARED 'p'; VACUUM (FREEZE) idgen_catalog.claims");
	$node->wait_for_catchup($standby);
	is($_->sql($ROWS), 1, 'it outlasts the rollback on ' . $_->name) for $node, $standby;
};

scenario 'the first ID under SERIALIZABLE' => sub {
	my $node = server('main');
	my @sessions = map { $node->background_psql('postgres') } 1 .. 3;

	# The last has a snapshot from before any row.
	$_->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT') for @sessions;
	$node->note_ids(split ' ', $_->query_safe($BURST)) for @sessions[ 0, 1 ];
	$_->query_safe('COMMIT') for @sessions[ 0, 1 ];
	$node->note_ids(split ' ', $sessions[2]->query_safe("$BURST; COMMIT"));
	$_->quit for @sessions;
	is($node->sql($ROWS), 1, 'none waits or fails to serialize');
};

scenario 'the first ID before CREATE EXTENSION commits' => sub {
	my $node = server('main', empty => 1, fake_clock => 1);
	my $create = "BEGIN; CREATE EXTENSION idgen; $BURST";

	$node->start;
	my $time = $node->sql('SELECT extract(epoch FROM now())');
	my $first = $node->draw("$create; ROLLBACK");
	$node->crash_and_start;
	cmp_ok($node->draw_at($time, "$create; COMMIT"),
		'>', $first, 'IDs go on rising');
	is( $node->sql('SELECT machine_id FROM idgen_leases'),
		$node->machine_id_of($first),
		'the row commits with the extension');
};

scenario 'the first ID while the claims are locked or indexed' => sub {
	my $node = server('main');
	my $locker = $node->background_psql('postgres');

	$locker->query_safe('BEGIN; LOCK idgen_catalog.claims IN SHARE MODE');
	$node->draw;
	is($node->sql($ROWS), 0, 'an ID does not wait to write its row');
	$locker->query_safe('COMMIT');
	$locker->quit;

	like(
		$node->messages_of("CREATE INDEX ON idgen_catalog.claims (holder); $ONE"),
		qr/WARNING: .*"claims" has an index/,
		'an index gets a warning');
};

# A restore that is under way must not be passed over for good.
for my $end ('COMMIT', "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'")
{
	automatic_scenario "a claim that arrives while a session checks, then $end" => sub {
		my $node = server('main', conf => 'max_prepared_transactions = 1');
		my $machine_id = $node->next_machine_id;
		my $restore = $node->background_psql('postgres');

		$restore->query_safe(
			"BEGIN; INSERT INTO idgen_leases SELECT machine_id, 'another server', label, layout, valid_from,
				valid_until, NULL, 0, 0, kind FROM idgen_leases");
		is($node->next_machine_id, $machine_id, 'it does not count before the commit');
		$restore->query_safe($end);
		$restore->quit;
		isnt($node->next_machine_id, $machine_id, 'the next new session sees it');
	};
}

automatic_scenario 'a conflict that a transaction hides from itself, and rolls back' => sub {
	my $node = server('main', conf => 'idgen.machine_id = 1');

	$node->draw;
	$node->sql("INSERT INTO idgen_leases VALUES (1, 'another server', NULL, 'default', now(), 'infinity', NULL, 0, 0, 'embedded')");
	$node->draw("BEGIN; DELETE FROM idgen_leases WHERE holder = 'another server'; $ONE; ROLLBACK");
	$node->refuses('55000', qr/held by another/, 'the next session');
};

done_testing();
