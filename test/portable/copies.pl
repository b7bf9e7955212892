# Copies of every kind beside their original, failovers, and the reuse of machine IDs.
use strict;
use warnings;

use List::Util 'uniq';
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

# With a tick of a minute, a copy finds its original's tick still open. With
# three machine IDs, a blind pick often collides.
my $LAYOUT = 'default tick=1min machine=2 sequence=20';
my $BURST = 'SELECT snowflake_batch(500)';

sub original
{
	my $node = portable_server('original', layout => $LAYOUT, fake_clock => 1);

	$node->draw($BURST);
	return $node;
}

sub draws_apart
{
	my ($original, $copy, $database, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $last = $original->draw($BURST);

	if (pinned())
	{
		$copy->refuses('55000', qr/held by another server/, $name, $database)->advises(qr/idgen_configure\(\) with another/);
		$copy->sql('SELECT idgen_configure(machine_id => 2)', $database);
	}
	return isnt($copy->machine_id_of($copy->draw($BURST, $database), $database),
		$original->machine_id_of($last), "$name has a machine ID of its own");
}

scenario 'a template, and dumps' => sub {
	my $node = original();
	my $other = portable_server('other', empty => 1);

	$node->sql('CREATE DATABASE copy TEMPLATE postgres; CREATE DATABASE restored; CREATE DATABASE bare', 'template1');
	draws_apart($node, $node, 'copy', "a template's copy");

	# Siblings know nothing of each other, so only one at a time is in the ledger's tick.
	for my $case ([ $node, 'restored', 'a dump on the same server' ], [ $other, 'postgres', 'a dump on another' ])
	{
		my ($target, $database) = @$case;

		$node->clock->step(180);
		my $last = $node->next_id;
		$target->restore_dump_of($node, $database);
		draws_apart($node, @$case);
		cmp_ok($target->next_id($database), '>', $last, 'and goes on above its IDs, whatever the clock');
	}

	$node->sql($node->dump_text('postgres', '--schema-only'), 'bare');
	is($node->status('layout, state', 'bare'), $node->status('layout') . (pinned() ? '|refusing' : '|ready'),
		'a dump of the schema alone has the settings');
};

automatic_scenario 'a copy of the data directory, and a base backup' => sub {
	my $node = original();

	draws_apart($node, $node->copy('backup'), 'postgres', 'a base backup');

	$node->clock->step(180);
	$node->draw($BURST);
	$node->stop;
	my $copy = $node->blank_sibling('copy');
	$copy->init_by_cp($node);
	$copy->start;
	my $used = $copy->sql('SELECT last_value FROM idgen_catalog.machine_id');
	isnt($copy->machine_id_of($copy->draw($BURST)), $used, 'a copy of a stopped server leaves its open tick');
};

scenario 'a failover to a standby that lags' => sub {
	my $primary = portable_server('primary', layout => 'default machine=2 sequence=0');
	my $last_seen = $primary->next_id;
	my $standby = $primary->copy('standby', has_streaming => 1, fake_clock => 1);

	$primary->wait_for_catchup($standby);
	like($standby->messages_of('SELECT snowflake_next()'), qr/25006/, 'a standby issues no ID');
	like($standby->status('state, detail'), qr/^refusing\|.*recovery/, 'as its status says');
	is($standby->machine_id_of($last_seen), $primary->machine_id_of($last_seen), 'it reads them');
	command_ok([ 'pg_dump', $standby->connstr('postgres') ], 'and can be dumped');

	$standby->append_conf('postgresql.conf', "primary_conninfo = ''");
	$standby->restart;
	$primary->wait_for_sql("SELECT snowflake_time(snowflake_next()) > snowflake_time($last_seen) + '1.5 s'");
	my $time = $primary->time_of($primary->draw);
	$standby->promote;

	# A pin relies on the clock, and on the old primary having stopped.
	my $id = $standby->draw_at(pinned() ? $primary->time_of($primary->next_id) + 0.002 : $time);
	cmp_ok($id, '>', $last_seen, 'IDs go on above all that it has');
	is($standby->machine_id_of($id) == $standby->machine_id_of($last_seen), pinned(), 'under a new machine ID, or the pin');
	draw_side_by_side($primary, $standby) if !pinned();
};

automatic_scenario 'machine IDs are reused' => sub {
	my $node = portable_server('main', layout => 'default machine=5 region=2');

	$node->sql('SELECT idgen_configure(region => 3)');

	# To the generator, this is a restart.
	my @ids = split ' ', $node->sql('ALTER SEQUENCE idgen_catalog.open_tick RESTART; SELECT snowflake_next();' x 100);
	my @machine_ids = split ' ', $node->sql(
		"SELECT (snowflake_decode(unnest('{" . join(',', $node->note_ids(@ids)) . "}'::bigint[]))).machine_id");

	is(join(' ', sort(uniq(@machine_ids))), '24 25 26 27 28 29 30', "all of the region's, but the highest of the layout");
	is(scalar(grep { uniq(@machine_ids[ $_ - 3 .. $_ ]) < 4 } 3 .. $#machine_ids), 0, 'and never one of the newer half');
	is($node->status('previous_machine_id'), $machine_ids[-2], 'the status shows the one before');
};

done_testing();
