# A coordinator that is down, hangs, or has forgotten its leases.
use strict;
use warnings;

use Fleet;
use IO::Socket::INET;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $UUIDS = 'SELECT 1 WHERE uuid_v4_opaque() IS NULL';

for my $name (sort keys %OUTAGES)
{
	my $outage = $OUTAGES{$name};

	scenario "the coordinator $name for less than the lease" => sub {
		my $coordinator = coordinator();
		my $node = member('node', conninfo_of($coordinator) . ' connect_timeout=2');
		my $load = load($node);

		$load->wait_for_ids;
		my $waited = $node->status('time_waited');
		$outage->{begin}->($coordinator);
		renew_now($node);
		like(
			$node->status('state, failed_renewals > 0, detail'),
			qr/^ready\|t\|.*renewal failed: .*($outage->{error}).*IDs stop in \d+/,
			'the status warns at the first failure');
		ok($node->log_contains(qr/WARNING: .*could not get or renew/), 'so does the log');
		$load->wait_for_ids(20);

		$outage->{end}->($coordinator);
		wait_for_lease($node);
		is($load->stop, '', 'no call fails');
		is($node->status("time_waited - '$waited' < '1s'"), 't', 'or stalls');
		is($node->status('detail'), 'IDs can be issued.', 'the warning ends');
	};

	scenario "the coordinator $name for longer than the lease" => sub {
		my $coordinator = coordinator();
		my $node = member('node', $coordinator, ttl => '2s');
		my $uuids = load($node, clients => 1, sql => [$UUIDS]);
		my $load = load($node);

		$load->wait_for_ids;
		$outage->{begin}->($coordinator);
		$node->wait_for_sql(
			"SELECT lease_remaining = '0' AND state = 'refusing' FROM idgen_status");
		$load->wait_for('55006');
		$node->refuses('55006', qr/lease on machine ID \d+ ran out .*($outage->{error})/,
			'the lease ends')->advises(qr/Bring the coordinator back/);
		$uuids->wait_for_ids;

		$outage->{end}->($coordinator);
		$load->wait_for_ids(20);
		is($load->stop, '55006', 'IDs come back with no operator');
		is($uuids->stop, '', 'UUIDs never stop');
	};
}

scenario 'restarts during an outage' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, fake_clock => 1);
	my $id = $node->draw;

	$coordinator->stop;
	$node->restart;
	$node->draw_at($node->time_of($id));
	$node->crash_and_start;
	is($node->next_machine_id, $node->machine_id_of($id), 'the lease is resumed');

	my $copy = $node->copy('copy');
	wait_for_failure($copy, 'failed');
	$copy->refuses('55006', qr/no lease/, 'but not by a copy');
};

automatic_scenario 'a restart while the coordinator hangs' => sub {
	my $coordinator = coordinator();
	my $node = member('node', conninfo_of($coordinator) . ' connect_timeout=600');

	$node->draw;
	$coordinator->freeze;
	$node->restart;
	ok($node->draw, 'the lease is resumed before the keeper gives up');
	wait_for_failure($node, 'no answer has come');
	is($node->status('state'), 'ready', 'and the status warns of that too');
};

# The renewal at shutdown commits only later, so its reply is lost.
scenario 'a restart while the coordinator cannot commit' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => $THREE_IDS);
	my $machine_id = $node->machine_id_of($node->draw);

	stall_commits($coordinator);
	$node->restart;
	ok($node->draw, 'the lease is whole');

	$node->stop;
	resume_commits($coordinator);
	$node->start;
	wait_for_lease($node);
	$node->wait_for_sql('SELECT last_renewal_at IS NOT NULL FROM idgen_status');
	is($node->status('last_renewal_error'), '', 'the token is the right one');
	is($node->next_machine_id, $machine_id, 'and is renewed afterwards');
};

automatic_scenario 'hosts that refuse, hang or cannot write' => sub {
	my $coordinator = coordinator('coordinator', conf => "listen_addresses = '127.0.0.1'");
	my $standby = $coordinator->copy('standby', has_streaming => 1);
	my $hung = server('hung');
	my $down = server('down', empty => 1);
	my @hosts = ($down, $hung, $standby, $coordinator);

	$hung->freeze;
	my $node = member('node', conninfo_of(@hosts) . ' connect_timeout=2');
	my $machine_id = $node->machine_id_of($node->draw);
	is($node->status('failed_renewals'), 0, 'the keeper passes them by');

	# A release may take a second, which is less than the time-out.
	$node->stop;
	is(lease_of($coordinator, $machine_id, 'token_hash IS NULL'),
		't', 'and does not wait for the hung one again');
	$node->start;
	$node->draw;

	append_to_file(my $services = $node->basedir . '/services',
		"[ids]\nconnect_timeout=2\n" . conninfo_of(@hosts) =~ tr/ /\n/r);
	local $ENV{PGSERVICEFILE} = $services;
	my $other = member('other', 'service=ids', empty => 1);
	{
		# The server would get this as PGHOST, which libpq adds to a list of addresses.
		local $other->{_host} = '';
		$other->start;
	}
	$other->sql('CREATE EXTENSION idgen');
	$other->draw;

	my $before = $other->sql('SELECT now()');
	my $mute = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1) or die "listen: $!";
	$other->configure(coordinator => 'hostaddr=127.0.0.1,127.0.0.1 dbname=postgres user=idgen_keeper'
		  . ' connect_timeout=1 port=' . $mute->sockport . ',' . $coordinator->port);
	$other->wait_for_sql("SELECT last_renewal_at > '$before' FROM idgen_status");
	is($other->status('failed_renewals'), 0, 'also in a list of addresses');

	$coordinator->wait_for_catchup($standby);
	$coordinator->stop('immediate');
	$standby->promote;
	renew_now($node);
	is($node->status('machine_id, last_renewal_error'),
		"$machine_id|", 'and follows a failover');
};

# A failover could lose what the standby has not confirmed.
automatic_scenario 'a commit that no standby confirms' => sub {
	my $coordinator = coordinator();
	my $node = member('node', $coordinator, conf => $ONE_ID);
	my $WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

	$coordinator->sql('ALTER ROLE idgen_keeper SET synchronous_commit = off;
		ALTER ROLE idgen_keeper SET client_min_messages = error');
	stall_commits($coordinator);
	$node->status('state');
	$coordinator->wait_for_sql("SELECT bool_or(pg_cancel_backend(pid)) $WAITING");
	wait_for_failure($node, '.');
	$node->refuses('55006', qr/no lease/, 'the lease is not used');
	ok($node->log_contains(qr/may not have reached a synchronous standby/),
		'and the log says why');

	resume_commits($coordinator);
	wait_for_lease($node);
	ok($node->draw, 'a retry gets the only machine ID that there is');
};

# Puts a function in front of idgen_lease_renew() that first inserts a row, so
# that a trigger can send a message during the statement or at its commit.
sub wrap_renewals
{
	my ($coordinator) = @_;

	return $coordinator->sql(<<~'SQL');
		ALTER FUNCTION idgen_lease_renew RENAME TO real_renew;
		CREATE TABLE renewals ();
		GRANT INSERT ON renewals TO idgen_keeper;
		CREATE FUNCTION idgen_lease_renew(uuid, interval, timestamptz, uuid, boolean)
			RETURNS TABLE (machine_id integer, valid_from timestamptz, valid_until timestamptz)
			LANGUAGE sql AS 'INSERT INTO renewals DEFAULT VALUES;
				SELECT machine_id, valid_from, valid_until FROM real_renew($1, $2, $3, $4, $5)';
		CREATE FUNCTION warn() RETURNS trigger LANGUAGE plpgsql
			AS $$BEGIN RAISE WARNING 'planted %', TG_NAME; RETURN NULL; END$$;
		CREATE FUNCTION inform() RETURNS trigger LANGUAGE plpgsql
			AS $$BEGIN RAISE INFO 'planted'; RETURN NULL; END$$;
		SQL
}

# The keeper knows the warning of a cancelled wait only by its coming at the commit.
automatic_scenario 'warnings from the coordinator' => sub {
	my $coordinator = coordinator('coordinator', conf => "idgen.mistyped = 1\n");
	my $node = member('node', $coordinator, conf => $ONE_ID);
	my $AT_COMMIT = 'AFTER INSERT ON renewals INITIALLY DEFERRED FOR EACH ROW';

	$node->draw;
	wrap_renewals($coordinator);
	$coordinator->sql("CREATE TRIGGER early AFTER INSERT ON renewals EXECUTE FUNCTION warn();
		CREATE CONSTRAINT TRIGGER mild $AT_COMMIT EXECUTE FUNCTION inform()");
	renew_now($node);
	ok($coordinator->log_contains(qr/WARNING: .*$_/), "the coordinator warns: $_")
	  for 'idgen.mistyped', 'planted early';
	is($node->status('failed_renewals'), 0,
		'warnings during the statement are harmless, as are lesser messages at the commit');

	$coordinator->sql("CREATE CONSTRAINT TRIGGER late $AT_COMMIT EXECUTE FUNCTION warn()");
	renew_now($node);
	like(
		$node->status('last_renewal_error'),
		qr/may not have reached a synchronous standby/,
		'a commit with any warning is not trusted');

	$coordinator->sql('DROP TRIGGER late ON renewals');
	wait_for_renewal($node);
	ok($node->draw, 'a retry keeps the only machine ID that there is');
};

# Two members, of which the backup knows one, and a coordinator restored from it.
sub fleet_and_restored_coordinator
{
	my $coordinator = coordinator();
	my $restored = $coordinator->blank_sibling('restored', fake_clock => 1);
	my @nodes = map { member($_, conninfo_of($coordinator, $restored), conf => $THREE_IDS) }
	  qw(known unknown newcomer);

	$nodes[0]->draw;
	$coordinator->backup('old');
	$nodes[1]->draw;
	renew_now($nodes[0]);
	$coordinator->stop('immediate');
	$restored->init_from_backup($coordinator, 'old');
	$restored->start;
	return $restored, @nodes;
}

sub reclaim_under_load
{
	my ($node) = @_;
	my $machine_id = $node->next_machine_id;
	my $load = load($node);

	$load->wait_for_ids;
	renew_now($node);
	$load->wait_for_ids(20);
	is($load->stop, '', 'a member notices nothing');
	return is($node->status('machine_id, last_renewal_error'),
		"$machine_id|", 'and reclaims its machine ID');
}

sub is_held_back
{
	my ($node) = @_;

	wait_for_failure($node, 'holding back');
	return $node->refuses('55006', qr/holding back new leases/, 'a new server waits');
}

sub ends_hold
{
	my ($coordinator, @nodes) = @_;

	$coordinator->sql("SELECT idgen_lease_hold('0')");
	renew_now($nodes[-1]);
	return draw_side_by_side(@nodes);
}

automatic_scenario 'a coordinator restored from an old backup' => sub {
	my ($restored, @nodes) = fleet_and_restored_coordinator();

	# By its clock, the backup is older than a lease.
	$restored->clock->step(11 * 60);
	is_held_back($nodes[2]);
	reclaim_under_load($_) for @nodes[ 0, 1 ];
	renew_now($nodes[2]);
	is_held_back($nodes[2]);
	ends_hold($restored, @nodes);
};

automatic_scenario 'a coordinator restored from a backup of a moment ago' => sub {
	my ($restored, @nodes) = fleet_and_restored_coordinator();

	reclaim_under_load($nodes[0]);
	is_held_back($nodes[2]);
	reclaim_under_load($nodes[1]);
	ends_hold($restored, @nodes);
};

automatic_scenario 'a coordinator that comes back empty, by the manual' => sub {
	my $coordinator = coordinator();
	my ($node, $newcomer) =
	  map { member($_, $coordinator, conf => $ONE_ID) } qw(node newcomer);

	$node->draw;
	$coordinator->sql('ALTER ROLE idgen_keeper NOLOGIN; DROP EXTENSION idgen');
	make_coordinator($coordinator);
	$coordinator->sql("SELECT idgen_lease_hold('11 min'); ALTER ROLE idgen_keeper LOGIN");

	is_held_back($newcomer);
	reclaim_under_load($node);
	$coordinator->sql("SELECT idgen_lease_hold('0')");
	renew_now($newcomer);
	$newcomer->refuses('55006', qr/the fleet is full/, 'the machine ID is known again');
};

done_testing();
