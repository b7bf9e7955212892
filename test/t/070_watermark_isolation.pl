# Every interleaving of two writers, a poll and another session's call, run by
# PostgreSQL's isolationtester. The poll is two steps, its snapshot and its call
# of snowflake_watermark(), so that a commit can come between them.
use strict;
use warnings;

use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

# A commit of autovacuum's could make the last poll need a second try.
my $node = IdgenNode->create('main', conf => "max_prepared_transactions = 1\nenable_seqscan = off\nautovacuum = off");

$node->sql(<<~'SQL');
	CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowflake_next());

	-- The poller keeps its state in settings, so that it needs no transaction ID.
	CREATE FUNCTION start_at(id bigint) RETURNS void LANGUAGE sql BEGIN ATOMIC
		SELECT set_config('poller.start', id::text, false), set_config('poller.last_seen', id::text, false),
			set_config('poller.got', '{}', false);
	END;
	CREATE FUNCTION last_seen() RETURNS bigint STABLE RETURN current_setting('poller.last_seen')::bigint;
	CREATE FUNCTION deliver(ids bigint[]) RETURNS void LANGUAGE sql BEGIN ATOMIC
		SELECT set_config('poller.last_seen', ids[cardinality(ids)]::text, false),
			set_config('poller.got', (current_setting('poller.got')::bigint[] || ids)::text, false)
		WHERE ids <> '{}';
	END;
	CREATE FUNCTION deliver(batch refcursor) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		ids bigint[];
	BEGIN
		FETCH batch INTO ids;
		PERFORM deliver(ids);
	END $$;

	CREATE FUNCTION verdict() RETURNS text RETURN CASE
		WHEN current_setting('poller.got')::bigint[] =
			ARRAY(SELECT id FROM outbox WHERE id > current_setting('poller.start')::bigint ORDER BY id)
		THEN 'got all in order' ELSE 'lost rows' END;
	SQL

# The subquery keeps the planner from making the call when the cursor is declared.
my $WATERMARK = '(SELECT snowflake_watermark(last_seen()))';

sub poll_up_to
{
	my ($bound) = @_;
	return "ARRAY(SELECT id FROM outbox WHERE id > last_seen() AND id <= $bound ORDER BY id)";
}

# At READ COMMITTED, only a cursor can pause between its snapshot and its call.
sub poll_steps
{
	my ($level, $poll) = @_;

	return "BEGIN; DECLARE batch CURSOR FOR SELECT $poll", "SELECT deliver('batch'::refcursor); COMMIT"
	  if $level eq 'READ COMMITTED';
	return "BEGIN ISOLATION LEVEL $level; SELECT", "SELECT deliver($poll); COMMIT";
}

sub steps
{
	my ($session, @steps) = @_;
	return join '', map { "step $session$_ { $steps[$_] }\n" } 0 .. $#steps;
}

# A spec that names no permutation runs them all. When every writer has ended,
# one more poll must bring the rest. Returns how often each verdict was given.
sub verdicts_of
{
	my ($level, $bound, %sessions) = @_;
	my $poll = poll_up_to($bound);
	my $spec = join "\n", map({ ("session $_", steps($_, @{ $sessions{$_} })) } sort keys %sessions),
	  'session poller', 'setup { SELECT start_at(coalesce(max(id), 0)) FROM outbox }',
	  steps('poller', poll_steps($level, $poll)), "teardown { SELECT deliver($poll); SELECT verdict() }\n";
	my ($output, %verdicts);

	IPC::Run::run([ $ENV{ISOLATIONTESTER}, $node->connstr('postgres') ], '<' => \$spec, '>&' => \$output)
	  or die "isolationtester failed: $output";
	$verdicts{$_}++ for $output =~ /(got all in order|lost rows|ERROR.*|<waiting)/g;
	return \%verdicts;
}

my $INSERT = 'BEGIN; INSERT INTO outbox DEFAULT VALUES';
my @COMMITS = ($INSERT, 'COMMIT');
my @CALLS = ('SELECT snowflake_watermark()');

for my $level ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE')
{
	is_deeply(verdicts_of($level, $WATERMARK, a => \@COMMITS, b => \@COMMITS, other => \@CALLS),
		{ 'got all in order' => 630 }, "two writers, at $level");
}

# The second writer is a single statement here.
my %WRITERS = (
	'rolls back' => [ $INSERT, 'ROLLBACK' ],
	'is prepared' => [ $INSERT, "PREPARE TRANSACTION 'a'", "COMMIT PREPARED 'a'" ],
	'draws before it writes' => [
		"BEGIN; SELECT set_config('a.id', snowflake_next()::text, true)",
		"INSERT INTO outbox VALUES (current_setting('a.id')::bigint)", 'COMMIT'
	]);
for my $name (sort keys %WRITERS)
{
	my $steps = $WRITERS{$name};

	is_deeply(
		verdicts_of('READ COMMITTED', $WATERMARK, a => $steps, b => ['INSERT INTO outbox DEFAULT VALUES'], other => \@CALLS),
		{ 'got all in order' => @$steps == 2 ? 180 : 420 }, "a writer that $name");
}

# The test can fail: without the watermark, and with one that ignores the snapshot.
$node->sql("CREATE FUNCTION later_watermark() RETURNS bigint VOLATILE LANGUAGE plpgsql
	AS 'BEGIN RETURN snowflake_watermark(); END'");
for my $bound ('id', '(SELECT later_watermark())')
{
	my $verdicts = verdicts_of('READ COMMITTED', $bound, a => \@COMMITS, b => \@COMMITS);

	is(join(', ', sort keys %$verdicts), 'got all in order, lost rows', "up to $bound, some interleavings lose rows");
}

done_testing();
