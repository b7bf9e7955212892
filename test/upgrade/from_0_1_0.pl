# Servers that have really run 0.1.0, upgraded by the steps in docs/running.md.
#
# All servers share one installation. So one that is to stay on 0.1.0 while
# others go ahead has the library preloaded, and keeps it until it restarts.
use strict;
use warnings;

use Errno 'EACCES';
use Fleet;
use Installation;
use PostgreSQL::Test::Utils;
use Releases;
use Scenario;
use Test::More;

my $RELEASE = '0.1.0';

if (my $reason = why_unbuildable($RELEASE))
{
	plan skip_all => $reason;
}

# With a random start, two servers on one machine ID would seldom repeat an ID.
my $COLLIDING = "idgen.sequence_start = zero\n";
my $STAYS_OLD = "shared_preload_libraries = 'idgen, idgen_libpq'\n";

# 0.1.0 kept no horizon for UUIDs and ULIDs.
my @IN_STATE_FILE = grep { !/^(ordered|ulid)$/ } @ORDERED;

sub upgrade_package
{
	return restore_installation();
}

# The scenario begins with the release installed, until upgrade_package().
sub from_release
{
	my ($body) = @_;
	return sub { install_package($RELEASE); $body->() };
}

sub update_extension
{
	my ($node) = @_;
	return $node->sql('ALTER EXTENSION idgen UPDATE');
}

# Tells "old" or "new" for the library, by a setting that 0.1.0 lacks, and for the SQL.
sub versions_of
{
	my ($node) = @_;
	return $node->sql(
		"LOAD 'idgen';
		 SELECT format('%s library, %s SQL',
			CASE WHEN current_setting('idgen.on_clock_behind', true) IS NULL THEN 'old' ELSE 'new' END,
			CASE extversion WHEN '$RELEASE' THEN 'old' ELSE 'new' END)
		 FROM pg_extension WHERE extname = 'idgen'");
}

sub runs
{
	my ($node, $versions) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(versions_of($node), $versions, $node->name . " runs the $versions");
}

# Values of every kind, which enter the ledger if they are Snowflake IDs.
sub fill
{
	my ($node) = @_;

	runs($node, 'old library, old SQL');
	$node->sql(release_file($RELEASE, 'data.sql'));
	$node->draw('SELECT unnest(ARRAY[id, typed::bigint, later]) FROM keys');
	return $node;
}

sub old_server
{
	my ($name, %options) = @_;
	return server($name, %options, conf => $COLLIDING . ($options{conf} // ''));
}

sub dump_of
{
	my ($node, $format) = @_;
	my $file = $node->basedir . "/dump.$format";

	system_or_bail('pg_dump', "--format=$format", "--file=$file", '--no-sync', $node->connstr('postgres'));
	return $file;
}

# Into a new server, which gets this pin in a pinned run.
sub restore
{
	my ($file, $pin, %options) = @_;
	my $node = old_server("restored${pin}_", %options, empty => 1);
	my @command = $file =~ /plain$/ ? qw(psql -Xq -v ON_ERROR_STOP=1 -f) : qw(pg_restore --exit-on-error);

	$node->clock->step(-3600) if $node->clock;
	$node->start;
	command_ok([ @command, $file, '-d', $node->connstr('postgres') ], "$command[0] restores the dump");
	give_own_machine_id($node, $pin);
	return $node;
}

# Without the switch, the WAL that has been written can end within a record.
sub catch_up
{
	my ($standby, $primary) = @_;

	$primary->sql('SELECT pg_switch_wal()');
	return $primary->wait_for_catchup($standby);
}

scenario 'a data directory' => from_release sub {
	my $node = fill(old_server('main', fake_clock => 1));
	my $status_columns = "SELECT string_agg(key, ' ') FROM idgen_status, json_each(to_json(idgen_status))";
	my $old_columns = $node->sql($status_columns);
	my $burst_time = $node->time_of($node->draw);
	my $rows = rows_of($node);

	$node->sql(
		'CREATE VIEW health AS SELECT * FROM idgen_status;
		 CREATE SCHEMA "Ops"; CREATE ROLE operator;
		 CREATE VIEW "Ops".holders WITH (security_barrier) AS SELECT l.kind, l.label FROM idgen_leases l;
		 CREATE VIEW kinds AS SELECT DISTINCT kind FROM "Ops".holders JOIN idgen_leases USING (kind);
		 CREATE MATERIALIZED VIEW snapshot AS SELECT to_json(l) ->> \'label\' AS label FROM idgen_leases l;
		 ALTER VIEW "Ops".holders OWNER TO operator; GRANT SELECT ON "Ops".holders TO pg_monitor;
		 CREATE ROLE watcher; REVOKE SELECT ON idgen_status FROM PUBLIC; GRANT SELECT ON idgen_status TO watcher');
	$node->stop('immediate');
	upgrade_package();
	$node->clock->step(-3600);
	$node->start;

	runs($node, 'new library, old SQL');
	is(rows_of($node), $rows, 'the rows are unchanged');
	is($node->sql($status_columns), $old_columns, 'the status has its old columns');
	is($node->status('state, mode'), 'ready|embedded', 'and is ready with the clock behind');
	check_order($node, 'postgres', 'before the update', @IN_STATE_FILE);
	check_database($node, 'postgres', 'before the update');
	$node->draw_at($burst_time);

	$node->clock->step(-3600);
	update_extension($node);
	runs($node, 'new library, new SQL');
	is($node->sql('SELECT state FROM health'), 'ready', "a user's view on the status has survived");
	is( $node->sql(
			"SELECT has_table_privilege('watcher', 'idgen_status', 'SELECT'),
				has_table_privilege('public', 'idgen_status', 'SELECT')"),
		't|f', 'so have its grants');
	$node->sql("SELECT idgen_lease_acquire('web', layout, '1 h', label => 'new') FROM idgen_status");
	is($node->sql(q{SELECT kind FROM kinds JOIN "Ops".holders USING (kind) WHERE label = 'new'}),
		'lease', 'views on idgen_leases show a new lease');
	is($node->sql("REFRESH MATERIALIZED VIEW snapshot; SELECT count(*) FROM snapshot WHERE label = 'new'"),
		1, 'so does a materialized one');
	like(
		slurp_file(dump_of($node, 'plain')),
		qr/"Ops".holders WITH \(security_barrier.*OWNER TO operator.*GRANT SELECT ON TABLE "Ops".holders TO pg_monitor/s,
		"and are still the user's own");
	is($node->status("ahead_by > '30 min'"), 't', 'the status shows how far IDs are ahead');
	check_order($node, 'postgres', 'after the update', @IN_STATE_FILE);
	check_database($node, 'postgres', 'after the update');
	is($node->next_machine_id, 1, 'it has kept its pin') if pinned();
};

scenario 'a dump and a promotion straight after the update' => from_release sub {
	my $primary = old_server('primary');

	# The standby's copy of the state file knows none of the values.
	my $standby = $primary->copy('standby', has_streaming => 1, fake_clock => 1);

	fill($primary);
	upgrade_package();
	$_->restart for $standby, $primary;
	update_extension($primary);

	my $restored = restore(dump_of($primary, 'custom'), 3, fake_clock => 1);
	check_order($restored, 'postgres', 'restored an hour behind', @ORDERED);
	$restored->stop;

	catch_up($standby, $primary);
	$standby->clock->step(-3600);
	$standby->promote;
	give_own_machine_id($standby, 2);
	check_order($standby, 'postgres', 'promoted an hour behind', @ORDERED);
};

scenario 'a package upgrade under running sessions' => from_release sub {
	my $node = old_server('main');
	my $old = load($node);

	runs($node, 'old library, old SQL');
	$old->wait_for_ids;
	upgrade_package();
	$node->fails("SELECT $_()", '55000', qr/version|size/, "$_ in a new session")->advises(qr/^Restart the server/)
	  for qw(snowflake_next uuid_v7_next hlc_next);
	like($node->status('state, detail'), qr/^refusing\|.*Restart the server/s, 'the status says so too');
	$old->wait_for_ids(20);
	$node->fails('ALTER EXTENSION idgen UPDATE', '55000', qr/version|size/, 'an update that comes too early')
	  ->advises(qr/^Restart the server/);
	$old->wait_for_ids(20);
	is($old->stop, '', 'old sessions go on');

	my ($last) = sort { $b <=> $a } map { $_->[-1] } $old->ids;
	$node->restart;
	update_extension($node);
	runs($node, 'new library, new SQL');
	cmp_ok($node->draw, '>', $last, 'after a restart, IDs go on above theirs');
};

scenario 'an update while the old library is preloaded' => from_release sub {
	my $node = fill(old_server('main', conf => $STAYS_OLD));

	upgrade_package();
	like($node->messages_of('ALTER EXTENSION idgen UPDATE'), qr/ERROR:  42883: could not find function/, 'it fails');
	runs($node, 'old library, old SQL');
	check_order($node, 'postgres', 'the old library', @ORDERED);

	$node->restart;
	update_extension($node);
	runs($node, 'new library, new SQL');
	check_order($node, 'postgres', 'the new library', @ORDERED);
};

scenario 'dumps' => from_release sub {
	my $original = fill(old_server('original', conf => $STAYS_OLD));
	my $rows = rows_of($original);
	my $leases = $original->sql('TABLE idgen_leases');
	my $machine_id = $original->next_machine_id;

	$original->sql('GRANT ALL ON ALL TABLES IN SCHEMA public TO pg_monitor; GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO pg_monitor');
	my @dumps = map { dump_of($original, $_) } qw(plain custom);
	my $pin = 1;

	upgrade_package();
	for my $dump (@dumps)
	{
		my $node = restore($dump, ++$pin);

		runs($node, 'new library, new SQL');
		is(rows_of($node), $rows, 'the rows are unchanged');
		is($node->sql('TABLE idgen_leases'), $leases, 'so are the claims');

		# A dump of 0.1.0 has no horizons, so the Lamport clock needs this step.
		$node->sql('SELECT lamport_next(max(lamport)) FROM keys');
		check_order($node, 'postgres', 'restored', @ORDERED);
		check_database($node, 'postgres', 'restored');
		isnt($node->next_machine_id, $machine_id, "it stays off the original's machine ID");
		draw_side_by_side($original, $node);
		$node->stop;
	}
};

automatic_scenario 'pg_upgrade before the update, and a dump of the data alone' => from_release sub {
	my $old = fill(old_server('old'));
	my $rows = rows_of($old);
	my $leases = $old->sql('TABLE idgen_leases');
	my @pg_dump = ('pg_dump', '--dbname', $old->connstr('postgres'));
	my ($schema) = run_command([ @pg_dump, '--schema-only' ]);
	my ($data) = run_command([ @pg_dump, '--data-only', '--disable-triggers' ]);

	$old->sql('CREATE DATABASE stored');
	is($old->sql(release_file($RELEASE, 'stored.sql'), 'stored') . "\n",
		release_file($RELEASE, 'stored.out'), 'stored.out has the answers of the release itself');
	$old->sql('DROP DATABASE stored');
	$old->stop;
	upgrade_package();

	my $node = old_server('upgraded', empty => 1);
	ok($node->upgrade_from($old), 'pg_upgrade');
	$node->start;
	runs($node, 'new library, old SQL');
	update_extension($node);

	$node->sql('CREATE DATABASE restored');
	my (undef, undef, $errors) = $node->psql('restored', "$schema\n$data", on_error_stop => 0);
	is(join(' ', map { /TRIGGER.*"idgen_leases"/ ? 'known' : $_ } $errors =~ /ERROR: .*/g),
		'known known', 'the dump meets only the two errors that the changelog names');

	for my $database (qw(postgres restored))
	{
		is(rows_of($node, $database), $rows, "$database: the rows are unchanged");
		is($node->sql('TABLE idgen_leases', $database), $leases, "$database: so are the claims");
	}
	$node->sql('SELECT lamport_next(max(lamport)) FROM keys');
	check_order($node, 'postgres', 'upgraded', @ORDERED);
	check_database($node, 'postgres', 'upgraded');
};

scenario 'an old primary fails over to an upgraded standby' => from_release sub {
	my $primary = fill(old_server('primary', conf => $STAYS_OLD));
	my $standby = $primary->copy('standby', has_streaming => 1);

	upgrade_package();
	$standby->restart;
	runs($primary, 'old library, old SQL');
	runs($standby, 'new library, old SQL');
	check_order($primary, 'postgres', 'the primary', @ORDERED);
	catch_up($standby, $primary);
	is(rows_of($standby), rows_of($primary), 'the standby reads its rows');

	$standby->promote;
	give_own_machine_id($standby, 2);
	check_order($standby, 'postgres', 'promoted', @ORDERED);
	draw_side_by_side($primary, $standby);
	update_extension($standby);
	check_order($standby, 'postgres', 'updated', @ORDERED);
};

for my $first ('coordinator', 'members')
{
	scenario "a fleet under load, $first first" => from_release sub {
		my $coordinator = coordinator(undef, conf => $STAYS_OLD . $THREE_IDS);

		# A block of tickets outlasts the coordinator's restart.
		$coordinator->sql('CREATE SEQUENCE numbers INCREMENT BY 1000000; GRANT USAGE ON numbers TO idgen_keeper');
		my @members =
		  map { member("member${_}_", $coordinator, pin => $_, conf => $STAYS_OLD . $THREE_IDS . $COLLIDING) } 1, 2;
		my %machine_id = map { $_->name => $_->next_machine_id } @members;
		my %load =
		  map { $_->name => load($_, sql => [ 'SELECT snowflake_batch(5)', "SELECT ticket_next('numbers')" ]) } @members;

		# Each member renews and fetches tickets, and an application takes a lease and gives it back.
		my $check_fleet = sub {
			my ($stage) = @_;

			for my $member (@members)
			{
				renew_now($member);
				$member->draw("SELECT lower(ticket_block('numbers'))");
				$load{ $member->name }->wait_for_ids(20);
				is( $member->status("machine_id, lease_remaining > '0', last_renewal_error"),
					$machine_id{ $member->name } . '|t|',
					"$stage: " . $member->name . ' renews its lease');
			}
			my ($lent, $token) = split /\|/, $coordinator->sql(
				"SELECT machine_id, token FROM idgen_lease_acquire('application', 'default machine=2', '1min')");
			ok(!grep({ $_ == $lent } values %machine_id), "$stage: an application gets the third machine ID");
			$coordinator->sql("SELECT idgen_lease_release(token) FROM idgen_lease_renew('$token', '1min')");
		};

		$_->wait_for_ids for values %load;
		upgrade_package();
		for my $node ($first eq 'members' ? (@members, $coordinator) : ($coordinator, @members))
		{
			runs($node, 'old library, old SQL');

			# After a crash, a member resumes the lease that 0.1.0 has saved.
			$node->stop($node == $members[0] ? 'immediate' : 'fast');
			$node->start;
			runs($node, 'new library, old SQL');

			# A coordinator lends nothing until its update.
			update_extension($node) if $node == $coordinator;
			$check_fleet->($node->name . ' restarted');
			update_extension($node);
		}
		$check_fleet->('all updated');

		my @met = map { split ' ', $_->stop } values %load;
		is(join(' ', grep { !/^(lost|57P0\d)$/ } @met), '', 'the clients meet nothing but the restarts');
	};
}

for my $reboot ('', ', with a reboot')
{
	scenario "a server that has left its fleet$reboot" => from_release sub {
		my $coordinator = coordinator();
		my $node = member('left', $coordinator, faulty_disk => $reboot, conf => $COLLIDING);
		my $machine_id = $node->machine_id_of($node->draw);

		$node->configure(coordinator => '');
		$node->wait_for_sql("SELECT mode = 'embedded' FROM idgen_status");
		is(lease_of($coordinator, $machine_id, 'valid_until'), 'infinity', 'it has left with its machine ID');
		runs($node, 'old library, old SQL');
		my $last = $node->next_id;

		$_->stop for $node, $coordinator;
		upgrade_package();

		# Without the kernel's boot ID, each start counts as a reboot.
		$node->disk->fail_at('read', EACCES, '/boot_id') if $reboot;
		$node->start;
		runs($node, 'new library, old SQL');
		cmp_ok($node->draw, '>', $last, 'IDs go on without the coordinator');
		is($node->next_machine_id, $machine_id, 'on the same machine ID');

		update_extension($node);
		$node->restart;
		is($node->next_machine_id, $machine_id, 'also after the update and another start');
	};
}

done_testing();
