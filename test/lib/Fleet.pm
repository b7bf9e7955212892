# Coordinators and their members, for use in a scenario.
package Fleet;

use strict;
use warnings;
use feature 'state';

use Exporter 'import';
use Manual;
use PostgreSQL::Test::Utils;
use Scenario;

our @EXPORT = qw(coordinator portable_coordinator make_coordinator conninfo_of member
  lease_of token_of keeper_pid renew_now wait_for_renewal wait_for_failure
  wait_for_lease stall_commits resume_commits $ONE_ID $THREE_IDS %OUTAGES);

our $ONE_ID = "idgen.layout = 'default machine=1'\n";
our $THREE_IDS = "idgen.layout = 'default machine=2'\n";

# What to do to a coordinator, and what its members then report.
our %OUTAGES = (
	'is down' => {
		begin => sub { $_[0]->stop('immediate') },
		end => sub { $_[0]->start },
		error => 'connection to server .* failed'
	},
	hangs => {
		begin => sub { $_[0]->freeze },
		end => sub { $_[0]->thaw },
		error => 'timed out|no answer in time'
	});

# Runs the manual's own statements, so its list of privileges is what is tested.
sub make_coordinator
{
	my ($node, $database) = @_;
	my $sql = examples('several-servers', 'Setting up a coordinator');

	$sql =~ s/^CREATE ROLE .*//m
	  if $node->sql("SELECT to_regrole('idgen_keeper') IS NOT NULL") eq 't';
	$node->sql($sql =~ s/^CREATE EXTENSION \K/IF NOT EXISTS /r, $database);
	return $node;
}

# Takes the options of IdgenNode->create().
sub coordinator
{
	my ($name, %options) = @_;
	return make_coordinator(server($name // 'coordinator', %options));
}

# Takes the options of portable_server(), and a schema to install it in, quoted.
sub portable_coordinator
{
	my ($name, %options) = @_;
	my $node = portable_server($name, %options, empty => 1, layout => undef);
	my $schema = $options{schema} // 'public';

	$node->sql("CREATE SCHEMA IF NOT EXISTS $schema; ALTER ROLE app SET search_path = $schema");
	$node->install;
	$node->sql(
		"CREATE ROLE idgen_keeper LOGIN; GRANT USAGE ON SCHEMA $schema TO idgen_keeper;
		 GRANT EXECUTE ON FUNCTION idgen_lease_acquire, idgen_lease_renew, idgen_lease_release TO idgen_keeper");
	$node->sql("SELECT idgen_configure(layout => '$options{layout}')") if $options{layout};
	return $node;
}

# For one or more servers that may be the coordinator.
sub conninfo_of
{
	my @nodes = @_;
	return sprintf 'host=%s port=%s dbname=postgres user=idgen_keeper',
	  join(',', map { $_->host } @nodes), join(',', map { $_->port } @nodes);
}

# The lease outlasts any test unless it gives a ttl.
sub fleet_conf
{
	my ($conninfo, $ttl) = @_;
	return sprintf "idgen.coordinator = '%s'\nidgen.lease_ttl = '%s'\n",
	  ref $conninfo ? conninfo_of($conninfo) : $conninfo, $ttl // '10min';
}

# Takes a coordinator or its conninfo, the options of IdgenNode->create(), a
# ttl, and the pin to have in a pinned run (1).
sub member
{
	my ($name, $coordinator, %options) = @_;
	my $pin = pinned() && $options{pin} ? "idgen.machine_id = $options{pin}\n" : '';

	return server($name, %options,
		conf => fleet_conf($coordinator, $options{ttl}) . $pin . ($options{conf} // ''));
}

sub lease_of
{
	my ($coordinator, $machine_id, $columns) = @_;
	return $coordinator->sql(
		"SELECT $columns FROM idgen_leases WHERE kind = 'lease' AND machine_id = $machine_id");
}

# In hex, from a member's state file. After it come the next token, a flag and
# the checksum; see docs/reference.md.
sub token_of
{
	my ($node) = @_;
	return unpack 'H32', substr slurp_file($node->state_file), -(16 + 16 + 1 + 16);
}

# Waits until a renewal that began after now has succeeded.
sub wait_for_renewal
{
	my ($node) = @_;
	my $now = $node->sql('SELECT now()');

	return $node->wait_for_sql(
		"SELECT last_renewal_at > '$now' AND last_renewal_error IS NULL FROM idgen_status");
}

sub wait_for_failure
{
	my ($node, $text) = @_;
	return $node->wait_for_sql(
		"SELECT last_renewal_error ~ \$\$$text\$\$ FROM idgen_status");
}

sub wait_for_lease
{
	my ($node) = @_;
	return $node->wait_for_sql(
		"SELECT lease_remaining > '0' AND last_renewal_error IS NULL FROM idgen_status");
}

# A change of any setting makes the keeper call. Returns when it has.
sub renew_now
{
	my ($node) = @_;
	state $seconds = 600;
	my $before = $node->status('last_renewal_at');

	$node->configure(lease_ttl => ++$seconds . 's');
	return $node->wait_for_sql("SELECT last_renewal_at <> '$before' FROM idgen_status");
}

sub stall_commits
{
	my ($coordinator) = @_;

	$coordinator->sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
	return $coordinator->restart;
}

sub resume_commits
{
	my ($coordinator) = @_;
	return $coordinator->reload_and_wait(
		'ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()');
}

sub keeper_pid
{
	my ($node) = @_;
	return $node->sql(
		"SELECT pid FROM pg_stat_activity WHERE backend_type = 'idgen keeper'");
}

1;
