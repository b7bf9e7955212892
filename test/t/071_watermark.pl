# What holds the watermark back, and which value a statement gets.
use strict;
use warnings;

use IdgenNode;
use Test::More;

my $node = IdgenNode->create('main', conf => "max_prepared_transactions = 3\nautovacuum = off");

$node->sql('CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowflake_next()); CREATE TABLE other ();
	CREATE ROLE reader LOGIN; GRANT SELECT ON outbox TO reader; CREATE DATABASE elsewhere');
$node->sql('CREATE EXTENSION idgen', 'elsewhere');

my $INSERT = 'INSERT INTO outbox DEFAULT VALUES RETURNING id';
my $WATERMARK = 'SELECT snowflake_watermark()';

sub as_reader
{
	my ($sql) = @_;
	return $node->sql("SET ROLE reader; $sql");
}

sub insert
{
	return $node->sql($INSERT);
}

sub watermark
{
	return as_reader($WATERMARK);
}

sub held_back_by
{
	return as_reader("SELECT watermark_lag > '0', watermark_pid, watermark_gid FROM idgen_status");
}

sub is_not_held_back
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $id = insert();

	return is(watermark() . '|' . held_back_by(), "$id|f||", $name);
}

my $poller = $node->background_psql('postgres');
my $writer = $node->background_psql('postgres');

is(watermark(), -1, 'a server that has issued nothing has no watermark');
is($node->status('machine_id'), '', 'and takes no machine ID for it');

subtest 'only a transaction that has drawn an ID here holds it back' => sub {
	my $stranger = $node->background_psql('elsewhere');

	$stranger->query_safe('BEGIN; SELECT snowflake_next()');
	$writer->query_safe('SELECT snowflake_next()');
	$writer->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE outbox;
		INSERT INTO other DEFAULT VALUES; SELECT uuid_v7_next(), snowflake_watermark()');
	is_not_held_back('not another database, nor a writer without an ID');
	$_->query_safe("PREPARE TRANSACTION '$_'") for $writer, $stranger;
	is_not_held_back('nor when they are prepared');
	$_->query_safe("ROLLBACK PREPARED '$_'") for $writer, $stranger;
	$stranger->quit;

	my ($pid, $id) = split /\|/, $writer->query_safe('BEGIN; SELECT pg_backend_pid(), snowflake_next()');
	insert();
	$writer->query_safe($INSERT);
	is(watermark(), $id - 1, 'its first ID does');
	is(held_back_by(), "t|$pid|", 'any role sees its process');

	$writer->query_safe("PREPARE TRANSACTION 'it''s'");
	$writer->query_safe($INSERT);
	is(watermark(), $id - 1, 'also once it is prepared, and its session has gone on');
	is(held_back_by(), "t||it's", 'the status then has its name');
	$node->sql('REVOKE EXECUTE ON FUNCTION pg_prepared_xact FROM PUBLIC');
	is(held_back_by(), 't||', 'unless the role may not know such names');
	$node->sql("COMMIT PREPARED 'it''s'");
	is_not_held_back('until a session that knows nothing of idgen commits it');
};

subtest 'any end of the transaction frees it' => sub {
	my $victim = $node->background_psql('postgres', on_error_stop => 0);

	$victim->query("BEGIN; $INSERT; SELECT 1 / 0");
	is_not_held_back('an error');
	$victim->query("ROLLBACK; BEGIN; $INSERT; CREATE TEMP TABLE t (); PREPARE TRANSACTION 'fails'");
	is_not_held_back('a PREPARE that fails');
	$victim->query("BEGIN; $INSERT");
	$node->sql('SELECT pg_terminate_backend(watermark_pid, 180000) FROM idgen_status');
	is_not_held_back('the end of its session');
	$victim->{run}->kill_kill;
};

subtest 'more prepared transactions than the list has room for' => sub {
	my $id = $node->sql("BEGIN; $INSERT; PREPARE TRANSACTION 'first'");

	$node->sql("BEGIN; $INSERT; PREPARE TRANSACTION 'next'; COMMIT PREPARED 'next';" x 300);
	is(watermark(), $id - 1, 'the one that is still open counts');
	$node->sql("COMMIT PREPARED 'first'");
};

subtest 'IDs of parallel workers count after the workers have ended' => sub {
	$node->sql('CREATE TABLE source WITH (parallel_workers = 2) AS SELECT generate_series(1, 1000) n');
	my ($id, $in_leader) = split /\|/, $writer->query_safe(
		"BEGIN; SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0;
		 SET LOCAL parallel_leader_participation = off;
		 CREATE TABLE drawn AS SELECT snowflake_next() id, split_part(pg_read_file('/proc/self/stat'), ' ', 1) pid FROM source;
		 SELECT min(id), bool_or(pid::int = pg_backend_pid()) FROM drawn");

	is($in_leader, 'f', 'the leader has drawn none');
	insert();
	cmp_ok(watermark(), '<', $id, 'while the transaction runs');
	$writer->query_safe("PREPARE TRANSACTION 'parallel'");
	cmp_ok(watermark(), '<', $id, 'and when it is prepared');
	$node->sql("COMMIT PREPARED 'parallel'");
	is_not_held_back('but no longer');
};

# Returns the watermark of a snapshot that is older than a commit, and than what the code does.
sub with_older_snapshot
{
	my ($code) = @_;
	my $session = $node->background_psql('postgres');

	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	insert();
	$code->() if $code;
	my $watermark = $session->query_safe($WATERMARK);
	$session->quit;
	return $watermark;
}

sub poll_often
{
	my ($times) = @_;
	return $node->sql("$INSERT; $WATERMARK;" x $times);
}

subtest 'a poll that always meets a commit gets rows on its second try' => sub {
	my $id = insert();

	cmp_ok(with_older_snapshot(), '<', $id, 'not on the first');
	cmp_ok(with_older_snapshot(), '>=', $id, 'on the second, through another connection');

	$id = insert();
	poll_often(100);
	my $before = watermark();
	my $watermark = with_older_snapshot(sub { poll_often(40) });
	ok($watermark > $id && $watermark <= $before, 'many later polls leave an older watermark');

	$id = $poller->query_safe($WATERMARK);
	$poller->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	poll_often(300);
	is($poller->query_safe("$WATERMARK; COMMIT"), $id, "and a session's own last one");
};

subtest 'a snapshot is not taken for a later one' => sub {
	# The end of the older of these two lowers the count of running transactions, and leaves xmax alone.
	my $id = $writer->query_safe("BEGIN; $INSERT");
	$poller->query_safe('BEGIN; SELECT pg_current_xact_id()');
	insert();
	$poller->query_safe("DECLARE own CURSOR FOR SELECT ($WATERMARK)");

	my $exporter = $node->background_psql('postgres');
	my $snapshot = $exporter->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_export_snapshot()');
	$writer->query_safe('COMMIT');
	cmp_ok(watermark(), '>', $id, 'a new snapshot is past the commit');
	cmp_ok($poller->query_safe('FETCH own'), '<', $id, 'not one that leaves out its own transaction');
	cmp_ok(as_reader("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '$snapshot'; $WATERMARK"),
		'<', $id, 'nor one that is imported later');
	$poller->query_safe('COMMIT');
	$exporter->quit;
};

subtest 'a statement gets one value, and the next a new one' => sub {
	$node->sql("CREATE FUNCTION wrapped() RETURNS bigint STABLE SECURITY DEFINER LANGUAGE sql AS '$WATERMARK'");

	# This transaction writes nothing, so its end changes no snapshot.
	my $held = $writer->query_safe('BEGIN; SELECT snowflake_next()') - 1;
	my $id = insert();

	is( $poller->query_safe(
			'BEGIN; DECLARE calls CURSOR FOR SELECT snowflake_watermark(), wrapped() FROM generate_series(1, 2)
			 UNION ALL SELECT snowflake_watermark(), wrapped(); FETCH calls'),
		"$held|$held", 'the first row');
	$writer->query_safe('COMMIT');
	is($poller->query_safe($WATERMARK), $id, 'a later statement of the same transaction');
	is($poller->query_safe('FETCH ALL calls; COMMIT'), "$held|$held\n$held|$held", 'the other rows');

	$writer->query_safe('BEGIN; SELECT snowflake_next()');
	$id = insert();
	my $finish = $node->blocked_sql(
		"DO 'BEGIN WHILE snowflake_watermark() < $id LOOP PERFORM pg_sleep(0.01); END LOOP; END'",
		"wait_event = 'PgSleep'");
	$writer->query_safe('COMMIT');
	is($finish->(), '', 'a loop within one call sees it rise');
};

subtest 'a poller that never commits learns of a new partition' => sub {
	$node->sql('CREATE TABLE events (id bigint DEFAULT snowflake_next(), tenant int) PARTITION BY LIST (tenant);
		CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1); CREATE TABLE events_2 (LIKE events)');
	$poller->query_safe('BEGIN; PREPARE poll AS SELECT count(*) FROM events WHERE id <= snowflake_watermark();
		EXECUTE poll; EXECUTE poll');
	$node->sql('ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2); INSERT INTO events (tenant) VALUES (1)');
	$poller->query_safe('EXECUTE poll');
	$node->sql('INSERT INTO events (tenant) VALUES (2)');
	is($poller->query_safe('EXECUTE poll; COMMIT'), 2, 'if it polls once between the attachment and the row');
};

$_->quit for $poller, $writer;

done_testing();
