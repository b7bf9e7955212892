# A coordinator in a database of an ordinary role, which restores it and subscribes to it.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $TOKEN = "'00000000-0000-0000-0000-000000000001'";
my $LEASES = "SELECT machine_id, holder FROM idgen_leases WHERE kind = 'lease' ORDER BY 1";
my ($SET_UP) = examples('several-servers', 'Setting up a coordinator');

sub owned_server
{
	my ($name) = @_;
	my $node = IdgenNode->create($name, empty => 1);

	$node->start;
	$node->sql('CREATE ROLE owner LOGIN; ALTER DATABASE postgres OWNER TO owner');
	return $node;
}

sub as
{
	my ($role, $sql) = @_;
	return "SET SESSION AUTHORIZATION $role; $sql";
}

sub acquire
{
	my ($holder, $machine_id) = @_;
	return "SELECT FROM idgen_lease_acquire('$holder', 'default', '1h', machine_id => $machine_id);";
}

sub all_calls
{
	my ($schema) = @_;
	return "SELECT $schema.idgen_lease_release(r.token, 0)
		FROM $schema.idgen_lease_acquire('app', 'default', '1min') a,
			$schema.idgen_lease_renew(a.token) b, $schema.idgen_lease_renew(b.token, '1min', now(), gen_random_uuid()) r";
}

my $east = owned_server('east');

$east->sql($SET_UP);
is($east->sql(as(idgen_keeper => all_calls('public'))), 't', "the manual's steps");
is($east->sql(as(owner => all_calls('public'))), 't', 'the owner needs no grant');
is($east->sql(as(owner => "SELECT idgen_lease_hold('0') IS NOT NULL")), 't', 'nor for a hold');
like($east->messages_of(as(idgen_keeper => $_)), qr/ERROR:  42501/, "the keeper may not $_")
  for "SELECT idgen_lease_hold('0')", 'DELETE FROM idgen_leases', 'DELETE FROM idgen_catalog.leases',
  "SELECT idgen_catalog.take_lock('layout', 0, true)", "SELECT setval('idgen_catalog.opened_at_ms', 0)";

$east->sql('CREATE DATABASE odd OWNER owner');
$east->sql(
	as(owner => q{
		CREATE SCHEMA "Odd; schema"; CREATE EXTENSION idgen SCHEMA "Odd; schema";
		GRANT USAGE ON SCHEMA "Odd; schema" TO idgen_keeper;
		RESET SESSION AUTHORIZATION; SET search_path = "Odd; schema";
		GRANT EXECUTE ON FUNCTION idgen_lease_acquire, idgen_lease_renew, idgen_lease_release TO idgen_keeper}),
	'odd');
is($east->sql(as(idgen_keeper => all_calls('"Odd; schema"')), 'odd'), 't', 'in a schema that is closed to PUBLIC');
$east->sql(as(owner => 'ALTER SCHEMA "Odd; schema" RENAME TO ids'), 'odd');
is( $east->sql(
		as(idgen_keeper => 'CREATE TEMP TABLE leases (); CREATE TYPE pg_temp.bytea AS (); CREATE TYPE pg_temp.timestamptz AS ();')
		  . all_calls('ids'), 'odd'),
	't', "after that is renamed, and whatever the caller's own objects are called");
$east->sql('DROP DATABASE odd');

$east->sql('TRUNCATE idgen_catalog.leases;' . acquire('a', 1)
	  . "SELECT FROM idgen_lease_acquire('b', 'default', '1h', machine_id => 2, token => $TOKEN)");

my $west = owned_server('west');
my $dump = $east->basedir . '/dump';
my @as_owner = ('--username=owner', '--dbname=' . $west->connstr('postgres'));

$west->sql('CREATE ROLE idgen_keeper');
command_ok([ qw(pg_dump --username=owner --format=custom --file), $dump, $east->connstr('postgres') ], 'the owner dumps');
command_ok([ qw(pg_restore --exit-on-error --no-comments), @as_owner, $dump ], 'and restores');
is($west->sql(as(owner => "SELECT machine_id FROM idgen_lease_renew($TOKEN, '2h')")), 2, 'with the leases');

$west->sql("UPDATE idgen_leases SET holder = 'stale', valid_until = now() WHERE machine_id = 1");
for my $options ([@as_owner], [ '--disable-triggers', $as_owner[1] ])
{
	command_ok([ qw(pg_restore --exit-on-error --data-only --table=leases), @$options, $dump ],
		"a restore into a table that has the machine IDs, $options->[0]");
	is($west->sql("SELECT holder, valid_until > now() + '90min' FROM idgen_leases WHERE kind = 'lease' ORDER BY 1"),
		"a|f\nb|t", 'keeps the leases that end last');
}
is( $west->sql(
		"SET session_replication_role = replica;
		SELECT machine_id FROM idgen_lease_renew($TOKEN);
		WITH gone AS (DELETE FROM idgen_catalog.leases RETURNING 1) SELECT count(*) FROM gone"),
	"2\n2", 'session_replication_role alone makes no subscriber');

sub subscribe
{
	my ($subscriber, $publisher) = @_;
	my $name = $subscriber->name;

	$publisher->sql('CREATE PUBLICATION everything FOR ALL TABLES');

	# PostgreSQL 15 lets only a superuser make one, and later versions ask others for a password.
	$subscriber->sql('ALTER ROLE owner SUPERUSER');
	$subscriber->sql(
		as(owner => "CREATE SUBSCRIPTION $name CONNECTION \$\$@{[ $publisher->connstr('postgres') ]}\$\$
			PUBLICATION everything WITH (enabled = false"
			  . ($subscriber->pg_version >= 16 ? ', password_required = false, run_as_owner = true)' : ')')));
	$subscriber->sql("ALTER ROLE owner NOSUPERUSER; ALTER SUBSCRIPTION $name ENABLE");
	return $subscriber->wait_for_subscription_sync($publisher, $name);
}

# What one has sent comes back once, and is then dropped.
sub exchange
{
	for (1 .. 2)
	{
		$east->wait_for_catchup('west');
		$west->wait_for_catchup('east');
	}
	return;
}

$west->sql(acquire('own', 2) . acquire('w', 3));
subscribe($west, $east);
is($west->sql($LEASES), "1|a\n2|own\n3|w", "a subscriber's first copy adds the machine IDs that it lacks");
subscribe($east, $west);
exchange();

my $first_copy = $west->sql('TABLE idgen_leases');
$east->sql("SELECT idgen_lease_release(token, 0) FROM idgen_lease_renew($TOKEN, '3h');"
	  . acquire('c', 2) . 'DELETE FROM idgen_leases WHERE machine_id = 1');
exchange();
is($west->sql('TABLE idgen_leases'), $first_copy, "a coordinator's updates and deletes leave it alone");

$east->sql("BEGIN; SELECT idgen_lease_release(token, 0) FROM idgen_lease_acquire('d', 'default', '1h', machine_id => 4); COMMIT");
exchange();
is($west->sql("SELECT holder FROM idgen_leases WHERE machine_id = 4"), 'd', 'a new machine ID arrives');
is($east->sql('SELECT token_hash IS NULL AND valid_until = valid_from FROM idgen_leases WHERE machine_id = 4'),
	't', 'and does not undo a release by coming back');

my $VERSIONS = 'SELECT machine_id, xmin FROM idgen_catalog.leases ORDER BY 1';
my @versions = map { $_->sql($VERSIONS) } $east, $west;
exchange();
is_deeply([ map { $_->sql($VERSIONS) } $east, $west ], \@versions, 'nothing goes round');
is($_->times_logged(qr/logical replication.*exited with exit code 1|duplicate key/), 0, 'and no subscription has failed')
  for $east, $west;

done_testing();
