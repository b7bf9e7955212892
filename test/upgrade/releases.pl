# Each release's objects and data, under this library and through ALTER EXTENSION.
use strict;
use warnings;

use IdgenNode;
use Installation;
use PostgreSQL::Test::Utils;
use Releases;
use Test::More;

my $node = IdgenNode->create('main');
my $current = $node->sql("SELECT extversion FROM pg_extension WHERE extname = 'idgen'");

# Only this kind of dump spells out what is in an extension. It also has the
# values of sequences, which are data.
sub definitions_of
{
	my ($database) = @_;
	my $dump;

	IPC::Run::run([ qw(pg_dump --binary-upgrade --schema-only), $node->connstr($database) ], '>' => \$dump)
	  or die 'pg_dump failed';
	return [ sort grep { !/^--|^\\|binary_upgrade_set_next|^SET relfrozenxid|^WHERE oid|\.setval\(|^$/ }
		map { s/'\{[\d,]+\}'/OIDS/r } split /\n/, $dump ];
}

sub differences
{
	my ($got, $wanted) = @_;
	my %surplus;

	$surplus{$_}++ for @$got;
	$surplus{$_}-- for @$wanted;
	return join "\n", map { ($surplus{$_} > 0 ? '+' : '-') . $_ } grep { $surplus{$_} } sort keys %surplus;
}

# It gets a version of its own, one empty step before the release, as the
# release may be the current version.
sub install_release
{
	my ($database, $release, $sql) = @_;

	install_script("$release-$database", $sql);
	install_script("$release-$database--$release", '');
	$node->sql("CREATE DATABASE $database");
	$node->sql("CREATE EXTENSION idgen VERSION '$release-$database'", $database);
	return;
}

sub update_and_compare
{
	my ($database) = @_;

	$node->sql('ALTER EXTENSION idgen UPDATE', $database);
	return differences(definitions_of($database), definitions_of('postgres'))
	  . differences(interface_of($node, $database), interface_of($node, 'postgres'));
}

for my $release (releases())
{
	my $name = $release =~ tr/./_/r;
	my $script = release_file($release, 'install.sql');

	install_release("bare_$name", $release, $script);
	is(update_and_compare("bare_$name"), '', "$release, updated, is a fresh install of $current")
	  or diag "Released SQL cannot change. Raise the version, and add to sql/upgrade.";

	my $database = "full_$name";
	install_release($database, $release, $script);
	# Adoption needs the update, so this does by hand what the release's own did.
	$node->sql(release_file($release, 'data.sql') =~ s/SELECT FROM idgen_adopt.*/ALTER TABLE adopted ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_next();/r, $database);
	my $rows = rows_of($node, $database);
	my $leases = $node->sql('TABLE idgen_leases', $database);

	$node->restart;
	$node->sql('ALTER EXTENSION idgen UPDATE', $database);
	is(rows_of($node, $database), $rows, "$release: the rows are unchanged");
	is($node->sql('TABLE idgen_leases', $database), $leases, "$release: so are the leases");
	check_database($node, $database, $release);

	$node->sql("CREATE DATABASE restored_$name");
	is($node->sql(release_file($release, 'stored.sql'), "restored_$name"),
		release_file($release, 'stored.out') =~ s/\n\z//r,
		"$release: its bytes, text forms and masks mean the same");
}

# Under 0.1.0, anyone could make a schema with the name of ours.
install_release('squatted', '0.1.0', release_file('0.1.0', 'install.sql'));
$node->sql(
	"CREATE SCHEMA idgen_catalog; CREATE TABLE idgen_catalog.claims (); CREATE SEQUENCE idgen_catalog.snowflake_horizon;
	 SELECT setval('idgen_catalog.snowflake_horizon', hlc_next() + (3600000::bigint << 16) & -65536)", 'squatted');
cmp_ok($node->time_of($node->next_id('squatted')), '<', time + 1800, 'a schema that only has our name moves nothing');
like($node->messages_of('ALTER EXTENSION idgen UPDATE', 'squatted'), qr/ERROR:  2BP01/, 'and the update does not adopt it');

# Reading this view's text runs the domain's constraint, which plants a closer match for a later view's aggregate.
install_release('hostile', '0.1.0', release_file('0.1.0', 'install.sql'));
$node->sql(
	q{CREATE ROLE viewer; GRANT CREATE ON SCHEMA public TO viewer; SET ROLE viewer;
	CREATE FUNCTION tell() RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		RAISE WARNING 'run as %', current_user;
		IF current_query() ~ '^ALTER EXTENSION' THEN
			CREATE FUNCTION public.array_agg(text) RETURNS text[] RETURN '{planted}'::text[];
		END IF;
		RETURN true;
	END$$;
	CREATE DOMAIN telling AS integer CHECK (tell());
	CREATE VIEW mine AS SELECT machine_id, '{1}'::telling[] FROM idgen_leases;
	RESET ROLE; CREATE VIEW holders AS SELECT array_agg(holder) FROM idgen_leases}, 'hostile');
is(join(' ', $node->messages_of('ALTER EXTENSION idgen UPDATE', 'hostile') =~ /(run as \w+|ERROR)/g),
	'run as viewer', "the update runs a user's code only as that user");
is($node->sql("SELECT to_regprocedure('public.array_agg(text)') IS NOT NULL, count(*) FROM holders", 'hostile'),
	't|1', "and binds no other view to that user's objects");

# Installing 0.1.0 needed a superuser, and some were one only for that.
install_script('0.1.0-demoted', release_file('0.1.0', 'install.sql'));
install_script('0.1.0-demoted--0.1.0', '');
$node->sql('CREATE ROLE installer SUPERUSER; CREATE DATABASE demoted OWNER installer');
$node->sql("SET ROLE installer; CREATE EXTENSION idgen VERSION '0.1.0-demoted'; ALTER EXTENSION idgen UPDATE TO '0.1.0';
	ALTER ROLE installer NOSUPERUSER", 'demoted');
$node->fails('SET ROLE installer; ALTER EXTENSION idgen UPDATE', '42501', qr/ordinary role owns/, 'such a role', 'demoted')
  ->advises(qr/Make that role a superuser/);
is( $node->sql(
		"ALTER ROLE installer SUPERUSER; SET ROLE installer; ALTER EXTENSION idgen UPDATE; ALTER ROLE installer NOSUPERUSER;
		 SELECT machine_id FROM idgen_lease_acquire('web', 'default', '1h', machine_id => 7);
		 SELECT count(*) FROM pg_proc WHERE proowner = 'installer'::regrole
			AND (prosecdef OR pronamespace = 'idgen_catalog'::regnamespace);
		 RESET ROLE; REASSIGN OWNED BY installer TO viewer", 'demoted'),
	"7\n0", "after the update it owns nothing that has a superuser's powers");

# What an upgrade script might forget must show.
my $script = slurp_file("sql/idgen--$current.sql");
my $count = 0;
for my $leftover (
	'ALTER FUNCTION snowflake_next() PARALLEL RESTRICTED',
	'GRANT EXECUTE ON FUNCTION idgen_take_over() TO PUBLIC',
	q{CREATE OR REPLACE FUNCTION ulid_next() RETURNS ulid AS 'MODULE_PATHNAME', 'uuid_v7_next'
		LANGUAGE C PARALLEL SAFE},
	'DROP TRIGGER guard ON idgen_leases',
	"COMMENT ON TYPE ulid IS 'old'")
{
	install_release('flawed' . ++$count, $current, "$script\n$leftover;");
	isnt(update_and_compare("flawed$count"), '', 'the comparison sees ' . $leftover =~ s/\s+/ /gr);
}

done_testing();
