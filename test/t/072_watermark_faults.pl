# The watermark through crashes, failovers, restores and wrong clocks.
use strict;
use warnings;

use Scenario;
use Test::More;

my $HOUR = 3600;
my $YEAR = 365 * 24 * $HOUR;

# A commit of autovacuum's could make a poll need a second try.
my $CONF = "max_prepared_transactions = 2\nautovacuum = off";

sub server_with_outbox
{
	my $node = server('main', fake_clock => 1, conf => $CONF);

	$node->sql('CREATE TABLE outbox (id bigint PRIMARY KEY DEFAULT snowflake_next())');
	return $node;
}

sub insert
{
	my ($node, $gid) = @_;
	my $end = $gid ? "PREPARE TRANSACTION '$gid'" : 'COMMIT';

	return $node->draw("BEGIN; INSERT INTO outbox DEFAULT VALUES RETURNING id; $end");
}

sub poll_after
{
	my ($id) = @_;
	return "SELECT id FROM outbox WHERE id > $id AND id <= snowflake_watermark($id) ORDER BY id";
}

sub delivers
{
	my ($node, $last_seen, $ids, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is($node->sql("SET statement_timeout = '1min'; " . poll_after($last_seen)), join("\n", @$ids), $name);
}

# The prepared transaction has the second of three IDs.
sub waits_for_prepared
{
	my ($node, @ids) = @_;

	delivers($node, 0, [ $ids[0] ], 'a poll stops before the prepared transaction');
	is($node->status('watermark_pid, watermark_gid'), '|late', 'the status names it');
	$node->sql("COMMIT PREPARED 'late'");
	return delivers($node, $ids[0], [ @ids[ 1, 2 ] ], 'its commit brings the rest, with no new ID');
}

sub later_ids_are_above
{
	my ($node, $last_seen) = @_;
	my $watermark = $node->sql('SELECT snowflake_watermark()');
	my $id = insert($node);

	cmp_ok($id, '>', $watermark, 'the next ID is above the watermark');
	return delivers($node, $last_seen, [$id], 'and is delivered');
}

for my $step ($HOUR, -$HOUR)
{
	automatic_scenario "a crash with a prepared transaction, and a clock step of $step s" => sub {
		my $node = server_with_outbox();
		my @ids = map { insert($node, $_) } undef, 'late', undef;

		$node->kill_and_wait;
		$node->clock->step($step);
		$node->start;
		waits_for_prepared($node, @ids);
		later_ids_are_above($node, $ids[-1]);
	};
}

scenario 'a failover with a prepared transaction, and the clock behind' => sub {
	my $primary = server_with_outbox();
	my $standby = $primary->copy('standby', has_streaming => 1, fake_clock => 1);
	my @ids = map { insert($primary, $_) } undef, 'late', undef;

	$standby->clock->step(-$HOUR);
	$primary->wait_for_catchup($standby);
	$standby->fails(poll_after(0), '55000', qr/during recovery/, 'a standby');
	is($standby->status('watermark_lag'), '', 'its status has no lag');

	my $session = $standby->background_psql('postgres', on_error_stop => 0);
	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	$primary->stop('immediate');
	$standby->promote;
	$session->query(poll_after(0));
	like($session->{stderr}, qr/during recovery/, 'nor does a snapshot from before the promotion get one');
	$session->quit;

	if (pinned())
	{
		delivers($standby, $ids[0], [], 'while the pin is refused, a poller keeps its place');
		$standby->configure(machine_id => 2);
	}
	waits_for_prepared($standby, @ids);
	later_ids_are_above($standby, $ids[-1]);
};

automatic_scenario 'a restore into a server whose generator is behind' => sub {
	my $original = server_with_outbox();
	my $restored = server('restored', conf => $CONF);

	$original->clock->step($HOUR);
	my $id = insert($original);
	$restored->next_id;
	$restored->restore_dump_of($original);
	delivers($restored, 0, [$id], 'the restored row comes before any new ID');
	later_ids_are_above($restored, $id);
};

automatic_scenario 'a horizon that one restore brings and the next takes back' => sub {
	my $node = server_with_outbox();
	my $writer = $node->background_psql('postgres');
	my $shift = "SELECT setval('idgen_catalog.snowflake_horizon', (last_value >> 16) %+d << 16)
		FROM idgen_catalog.snowflake_horizon; SELECT snowflake_watermark()";
	my $before = insert($node);

	$node->sql(sprintf $shift, $_) for 1000 * $HOUR, -2000 * $HOUR;
	$writer->query_safe('BEGIN; INSERT INTO outbox DEFAULT VALUES');
	insert($node);
	delivers($node, $before, [], 'the watermark of the first does not hide an open transaction');
	$writer->quit;
};

automatic_scenario 'a restart, after which the horizon has our tag by chance' => sub {
	my $node = server_with_outbox();
	my @ids = map { insert($node) } 1 .. 2;

	$node->restart;
	$node->sql("SELECT uuid_v7_next();
		SELECT setval('idgen_catalog.snowflake_horizon', s.last_value & ~65535 | (u.last_value & 65535))
		FROM idgen_catalog.snowflake_horizon s, idgen_catalog.uuid_horizon u");
	delivers($node, 0, \@ids, 'the rows come before any new ID');
};

automatic_scenario 'a poll does not wait for idgen' => sub {
	my $node = server_with_outbox();
	my @ids = map { insert($node) } 1 .. 2;
	my $locker = $node->background_psql('postgres');

	$node->configure(layout => 'js53');
	$locker->query_safe('BEGIN; LOCK idgen_catalog.claims');
	delivers($node, 0, \@ids, 'while its table is locked, and a wrong layout stops new IDs');
	$locker->quit;

	$node->restart;
	$node->fails(poll_after(0), '55000', qr/layout/, 'after a restart, that layout cannot tell');
};

automatic_scenario 'a return from a leap' => sub {
	my $node = server_with_outbox();
	my $before = insert($node);

	$node->clock->step($YEAR);
	my $future = insert($node);
	delivers($node, $before, [$future], 'a poll gets the ID from the future');

	my $writer = $node->background_psql('postgres');
	$writer->query_safe('BEGIN; SELECT snowflake_next()');
	$node->clock->correct;
	my $late = $writer->query_safe('INSERT INTO outbox DEFAULT VALUES RETURNING id');
	my $after = insert($node);
	cmp_ok($after, '<', $future, 'new IDs are lower');

	$node->fails(poll_after($future), '55000', qr/above the IDs that this server is issuing/, 'the next poll');
	delivers($node, $before, [], 'from before the leap, a transaction that spans the return holds it back');
	$writer->query_safe('COMMIT');
	$writer->quit;
	delivers($node, $before, [ $late, $after ], 'and then the new rows come');
};

done_testing();
