# A coordinator under Patroni and etcd loses its leader.
use strict;
use warnings;

use Fleet;
use Patroni;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;
use Time::HiRes 'time';

# Three quarters of it must outlast Patroni's 20 seconds, the promotion, the
# wait for a standby and the keeper's pause.
my $TTL = '50s';

# Few machine IDs, so that a forgotten one would soon be granted again.
my $LAYOUT = 'default machine=3';
my %MEMBER = (ttl => $TTL, conf => "idgen.layout = '$LAYOUT'\n");

# The test's own CPU load must not be what delays the failover.
my %LOAD = (clients => 2, sql => ['SELECT snowflake_batch(5) FROM pg_sleep(0.005)']);

my $LEASES = "SELECT machine_id, holder, valid_from FROM idgen_leases
	WHERE kind = 'lease' ORDER BY machine_id";

sub acquire
{
	my ($holder) = @_;
	return "SELECT token FROM idgen_lease_acquire('$holder', '$LAYOUT', '1 hour')";
}

# Only strict mode holds a commit back when there is no standby at all.
sub start_strict_cluster
{
	my $cluster = Patroni->new(qw(ids1 ids2 ids3));
	my ($leader, @standbys) = $cluster->nodes;

	$cluster->start_node($leader);
	$cluster->wait_for_role('primary', $leader);
	$leader->wait_for_sql("SELECT current_setting('synchronous_standby_names') = '*'");

	# The setup must not wait. The lease functions must, in spite of this.
	local $ENV{PGOPTIONS} = '-c synchronous_commit=off';
	make_coordinator($leader);
	my $session = $leader->background_psql('postgres');
	delete $ENV{PGOPTIONS};
	$session->query_until(qr/sent/, "\\echo sent\n" . acquire('early') . ";\n");
	$leader->wait_for_sql(
		"SELECT count(*) = 1 FROM pg_stat_activity
		WHERE wait_event = 'SyncRep' AND query LIKE '%idgen_lease_acquire%'");
	is($leader->sql($LEASES), '', 'a leader with no standby grants no lease');

	$cluster->start_node($_) for @standbys;
	$cluster->await('a standby confirms the lease', sub { $leader->sql($LEASES) });
	$session->quit;
	return $cluster;
}

automatic_scenario 'the leader is killed under load' => sub {
	my $cluster = start_strict_cluster();
	my ($leader, @standbys) = $cluster->nodes;
	my $heir = $cluster->wait_for_role('synchronous', @standbys);
	my $spare = $cluster->wait_for_role('asynchronous', grep { $_ != $heir } @standbys);

	# Afterwards the keepers must pass a dead host and a read-only one.
	my $conninfo = $cluster->admit_keeper($leader, $spare, $heir);
	my @members = map { member("member_$_", $conninfo, %MEMBER) } 'a' .. 'c';
	my @loads = map { load($_, %LOAD) } @members;
	$_->wait_for_ids(100) for @loads;
	my %machine_id = map { $_ => $_->status('machine_id') } @members;
	my $newcomer = member('newcomer', $conninfo, %MEMBER);

	ok($cluster->ask($leader, 'config')->{synchronous_mode_strict},
		'Patroni is in strict synchronous mode');
	is( $leader->sql(
			"SELECT application_name FROM pg_stat_replication WHERE sync_state = 'sync'"),
		$heir->name,
		'and the leader waits for the standby that Patroni would promote');

	# A keeper would reclaim a forgotten lease, and so hide the loss. Nobody
	# tends this one, which is granted at the last moment.
	my ($token, @leases) = split /\n/, $leader->sql(acquire('late') . "; $LEASES");
	$cluster->kill_node($leader);
	my $killed_at = time;

	my %lease_end;
	for my $member (@members)
	{
		$member->wait_for_sql(
			"SELECT last_renewal_at > to_timestamp($killed_at) FROM idgen_status");
		(my $error, $lease_end{$member}) =
		  split /\|/, $member->status('last_renewal_error, clock_timestamp() + lease_remaining');
		like($error, qr/port ${\ $leader->port} failed/, 'a renewal fails');
	}

	is($cluster->wait_for_role('primary', @standbys)->name,
		$heir->name, 'the synchronous standby takes over');
	$heir->wait_for_sql('SELECT NOT pg_is_in_recovery()');
	note sprintf 'promoted after %.1f s', time - $killed_at;
	is_deeply([ split /\n/, $heir->sql($LEASES) ], \@leases, 'with every lease');

	# This commits only once the other standby follows the new leader.
	is($heir->sql("SELECT count(*) FROM idgen_lease_renew('$token') WHERE token IS NOT NULL"),
		1, 'and honors the token that was granted last');
	note sprintf 'granting after %.1f s', time - $killed_at;

	my $machine_id = $newcomer->next_machine_id;
	ok(!grep({ /^$machine_id\|/ } @leases), 'a new member gets a free machine ID at once');
	push @loads, load($newcomer, %LOAD);

	for my $member (@members)
	{
		$heir->wait_for_sql(
			"SELECT bool_or(renewed_at > to_timestamp($killed_at)) FROM idgen_leases
			WHERE kind = 'lease' AND holder = '${\ $member->status('holder')}'");
	}
	note sprintf 'all renewed after %.1f s', time - $killed_at;

	for my $member (@members)
	{
		$member->wait_for_sql(
			"SELECT snowflake_time(last_id) > '$lease_end{$member}' FROM idgen_status");
		is($member->status('state, machine_id, last_renewal_error'),
			"ready|$machine_id{$member}|", 'IDs go on past the end of the old lease');
		unlike(slurp_file($member->logfile), qr/lost its lease/, 'which was never lost');
	}
	$_->wait_for_ids for @loads;
	is($_->stop, '', 'no call has failed') for @loads;
};

done_testing();
