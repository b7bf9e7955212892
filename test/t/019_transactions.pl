# The claim is written to idgen_leases in the transaction of whoever draws first.
use strict;
use warnings;

use Scenario;
use Test::More;

my $BURST = $IdgenNode::BURST;
my $ONE = 'SELECT snowflake_next()';
my $ROWS = 'SELECT count(*) FROM idgen_leases';

# None of these leaves a row, yet their IDs have reached the client.
for my $case (
	[ 'a transaction that rolls back' => "BEGIN; $BURST; ROLLBACK" ],
	[ 'a savepoint' => "BEGIN; SAVEPOINT s; $BURST; ROLLBACK TO s; COMMIT" ],
	[
		'a prepared transaction' =>
		  "BEGIN; $BURST; PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'"
	],
	[ 'a read-only transaction' => "BEGIN READ ONLY; $BURST; COMMIT" ],
	[
		'a parallel worker' => "
		SET parallel_setup_cost = 0;
		SET parallel_tuple_cost = 0;
		SET parallel_leader_participation = off;
		SELECT in_worker() FROM hundred"
	])
{
	my ($name, $sql) = @$case;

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
		is($node->sql($ROWS), 0, 'it leaves no row');

		$node->crash_and_start;
		cmp_ok($node->draw_at($node->time_of($first), "$sql; $ONE; $ONE"),
			'>', $last, 'but a horizon');
		is( $node->sql('SELECT machine_id FROM idgen_leases'),
			$node->machine_id_of($first),
			"the session's next ID writes one row, for the same machine ID");
	};
}

scenario 'the first ID in a savepoint of a transaction that goes on' => sub {
	my $node = server('main');

	$node->draw("BEGIN; SAVEPOINT s; $BURST; ROLLBACK TO s; $BURST; COMMIT");
	is($node->sql($ROWS), 1, 'the row is written again');
};

scenario 'the first ID in a prepared transaction that stays' => sub {
	my $node = server('main', conf => 'max_prepared_transactions = 1');

	$node->draw("BEGIN; $BURST; PREPARE TRANSACTION 'p'");
	$node->crash_and_start;
	$node->draw;
	is($node->sql($ROWS), 1, 'others do not wait for it');

	$node->sql("COMMIT PREPARED 'p'");
	$node->draw;
	is( $node->sql(
			'SELECT count(*), count(DISTINCT (machine_id, holder))
			 FROM idgen_leases'),
		'2|1',
		'its duplicate row is harmless');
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
	is($node->sql($ROWS), 2, 'none waits or fails to serialize');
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

scenario 'the first ID while idgen_leases is locked or indexed' => sub {
	my $node = server('main');
	my $locker = $node->background_psql('postgres');

	$locker->query_safe('BEGIN; LOCK idgen_leases IN SHARE MODE');
	$node->draw;
	is($node->sql($ROWS), 0, 'an ID does not wait to write its row');
	$locker->query_safe('COMMIT');
	$locker->quit;

	like(
		$node->messages_of("CREATE INDEX ON idgen_leases (holder); $ONE"),
		qr/WARNING: .*idgen_leases has an index/,
		'an index gets a warning');
};

done_testing();
