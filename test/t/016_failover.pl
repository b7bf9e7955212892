# Standbys, promotion, failback and point-in-time recovery.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

sub standby_of
{
	my ($primary) = @_;
	return $primary->copy('standby', has_streaming => 1, fake_clock => 1);
}

sub fail_over
{
	my ($primary, $standby) = @_;

	$primary->wait_for_catchup($standby);
	$primary->stop('immediate');
	return $standby->promote;
}

sub foresees_pin_and_lock
{
	my ($primary, $standby) = @_;
	my $locker = $primary->background_psql('postgres');

	$standby->configure(machine_id => 2);
	like($standby->status('detail'), qr/would use machine ID 2\./, 'with a pin of its own');
	$standby->configure(machine_id => undef);

	$locker->query_safe('BEGIN; LOCK idgen_catalog.claims; SELECT pg_switch_wal()');
	$primary->wait_for_catchup($standby);
	like($standby->status('detail'), qr/would check idgen's tables, which are locked/,
		'the status does not wait for a lock on the primary');
	$locker->query_safe('COMMIT');
	return $locker->quit;
}

# A standby that is older than the first ID has no state file, only the table.
for my $when (qw(before after))
{
	scenario "promotion with the clock behind, built $when the first ID" => sub {
		my $primary = small_server('primary');
		$primary->next_id if $when eq 'after';
		my $standby = standby_of($primary);
		my $id = $primary->draw;

		$primary->wait_for_catchup($standby);
		my $refusal = $standby->refuses('25006', qr/standby/, 'a standby');
		like(
			$standby->status('detail'),
			pinned() ? qr/would be refused/ : qr/would take a machine ID/,
			'it tells what promotion would do');
		is($standby->machine_id_of($id), $primary->next_machine_id,
			'it reads IDs');
		ok($standby->sql('SELECT uuid_v4_opaque()'), 'and makes UUIDs');

		foresees_pin_and_lock($primary, $standby) if pinned() && $when eq 'before';

		$refusal->advises(qr/promote this server/);
		fail_over($primary, $standby);
		my $time = $standby->time_of($id);
		$standby->clock->set($time);
		give_own_machine_id($standby, 2);
		isnt($standby->machine_id_of($standby->draw_at($time)),
			$standby->machine_id_of($id), 'IDs flow under another machine ID');
		is($standby->status('free_machine_ids'), 1, 'and not by luck')
		  if !pinned();
	};
}

scenario 'a take-over in a long tick, and then a step back' => sub {
	my $primary = server('primary',
		conf => "idgen.layout = 'default tick=1min'");
	$primary->sql('CREATE DATABASE other TEMPLATE postgres');
	my $standby = standby_of($primary);
	my $id = $primary->next_id;
	my $machine_id = $primary->machine_id_of($id);
	my $tick_start = $primary->time_of($id);

	$primary->next_id('other');
	fail_over($primary, $standby);

	# The clock is past the last ID, and still in its tick.
	$standby->clock->set($tick_start + 10);
	is($standby->sql("SELECT idgen_take_over($machine_id)"),
		$machine_id, 'a take-over');
	is($standby->sql('SELECT count(*) FROM idgen_leases'), 2, 'is one more row');
	is($standby->time_of($standby->next_id) - $tick_start, 60, 'it starts at the next tick');

	$standby->crash_and_start;
	$standby->clock->set($tick_start - 3600);
	cmp_ok($standby->time_of($standby->next_id), '>', $tick_start + 60, 'and goes on from there');
	is($standby->next_machine_id('other'),
		$machine_id, 'the take-over covers every database');
};

# In each case the standby has no state file, and idgen_leases no row.
for my $case (
	[ 'was only drawn in a read-only transaction' => "BEGIN READ ONLY; $IdgenNode::BURST; COMMIT" ],
	[ 'was only drawn in another database' => 'DROP EXTENSION idgen; CREATE EXTENSION idgen' ])
{
	automatic_scenario "promotion with a pin that $case->[0]" => sub {
		my $primary = small_server('primary');
		$primary->sql('CREATE DATABASE other TEMPLATE postgres');
		my $standby = standby_of($primary);

		$_->configure(machine_id => 1) for $primary, $standby;
		$primary->draw(undef, 'other');
		$primary->note_ids(split ' ', $primary->sql($case->[1]));
		is($primary->sql('SELECT count(*) FROM idgen_leases'), 0, 'there is no row');
		fail_over($primary, $standby);

		$standby->refuses('55000', qr/held by another server/, 'the pin')->call('idgen_take_over');
		is($standby->machine_id_of($standby->draw), 1, 'a take-over works as ever');
	};
}

# A session sees only its own database; docs/repeats.md has the limit.
scenario 'promotion with a database that has no record' => sub {
	my $primary = small_server('primary');
	$primary->sql('CREATE DATABASE unused TEMPLATE postgres');
	$primary->sql("SELECT setval('idgen_catalog.last_holder', 0)", 'unused');
	my $standby = standby_of($primary);
	my $machine_id = $primary->machine_id_of($primary->draw);

	fail_over($primary, $standby);
	$standby->sql("SELECT idgen_take_over($machine_id)", 'unused');
	my $load = load($standby, databases => ['unused']);
	$load->wait_for_ids;

	$standby->messages_of('SELECT snowflake_next()');
	$load->wait_for('55000') if pinned();
	give_own_machine_id($standby, 2, 'unused');
	isnt($standby->next_machine_id('unused'),
		$machine_id, 'one call in a database with a row moves all of them');
	$load->wait_for_ids;
	is($load->stop, pinned() ? '55000' : '', 'running sessions too');
};

scenario 'split brain' => sub {
	my $primary = small_server('primary');
	$primary->next_id;
	my $standby = standby_of($primary);
	my @loads = map { load($_) } $primary, $standby;

	$loads[1]->wait_for('25006');
	$standby->promote;
	$loads[1]->wait_for('55000') if pinned();
	give_own_machine_id($standby, 2);
	$_->wait_for_ids(100) for reverse @loads;
	is($loads[0]->stop, '', 'the old primary goes on');
	is( $loads[1]->stop,
		pinned() ? '25006 55000' : '25006',
		'and sessions from before the promotion draw beside it');
};

scenario 'failback with pg_rewind' => sub {
	my $first =
	  small_server('first', fake_clock => 1, conf => 'wal_keep_size = 128MB');
	$first->next_id;
	my $second = standby_of($first);

	# The first goes on for a while, which is what calls for the rewind.
	$second->promote;
	$first->sql('CREATE TABLE diverged ()');
	my $time = $first->time_of($first->draw);
	$first->stop;
	$second->refuses('55000', qr/held by another/, 'the second')
	  ->call('idgen_take_over')
	  if pinned();
	$second->draw;

	$second->sql('CHECKPOINT');
	command_ok(
		[
			'pg_rewind', '--no-sync',
			'--target-pgdata' => $first->data_dir,
			'--source-server' => $second->connstr('postgres')
		],
		'pg_rewind');
	$first->restore_port;
	$first->enable_streaming($second);
	$first->start;
	$second->draw;
	fail_over($second, $first);

	$first->clock->set($time);
	if (pinned())
	{
		my $refusal = $first->refuses('55000', qr/held by another/, 'the first');

		$refusal->advises(qr/this database has all that it wrote/);
		is($refusal->call('idgen_take_over'), 1, 'it takes the pin back');
	}
	ok($first->draw_at($time),
		'IDs flow after the failback');
	is( $first->sql('SELECT count(DISTINCT machine_id) FROM idgen_leases'),
		pinned() ? 1 : 3,
		'the table has every machine ID');
};

# Returns the node, and an ID from after the restore point.
sub server_with_backup
{
	my $node = small_server('original', has_archiving => 1, fake_clock => 1);

	$node->draw;
	$node->backup('base');
	$node->sql("SELECT pg_create_restore_point('target')");
	my $lost_id = $node->draw;
	my $segment = $node->sql('SELECT pg_walfile_name(pg_switch_wal())');
	$node->wait_for_sql(
		"SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver");
	return ($node, $lost_id);
}

sub recover
{
	my ($node, $source) = @_;

	$node->init_from_backup($source, 'base', has_restoring => 1, standby => 0);
	$node->append_conf('postgresql.conf',
		"recovery_target_name = target\nrecovery_target_action = promote");
	$node->start;
	return $node->wait_for_sql('SELECT NOT pg_is_in_recovery()');
}

scenario 'point-in-time recovery beside the original' => sub {
	my ($original, $lost_id) = server_with_backup();
	my $recovered = $original->blank_sibling('recovered', fake_clock => 1);

	recover($recovered, $original);
	give_own_machine_id($recovered, 2);
	$recovered->draw_at($original->time_of($lost_id));
	$recovered->clock->correct;
	draw_side_by_side($original, $recovered);
};

scenario 'point-in-time recovery in place' => sub {
	my ($node, $lost_id) = server_with_backup();

	# IDs that go past the horizon in the backup.
	$node->clock->step(3600);
	my $time = $node->time_of($node->draw);
	$node->stop;
	rename $node->data_dir, $node->data_dir . '.old' or die "rename: $!";
	recover($node, $node);

	# A pin is kept without its last horizon, which needs a clock that is right.
	my $id = pinned() ? $node->draw : $node->draw_at($time);
	is($node->machine_id_of($id) == $node->machine_id_of($lost_id),
		!!pinned(), 'IDs flow with no operator, and only a pin is kept');
	is(!!$node->log_contains(qr/LOG:  idgen keeps machine ID 1 although/),
		!!pinned(), 'which is logged');
};

done_testing();
