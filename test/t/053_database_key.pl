# The database's own keys: who may use and read them, where they go, and what
# happens beside a key file. sql/keys.sql has rotation within a session.
use strict;
use warnings;

use Files;
use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $LINKS = 'SELECT snowflake_mask(7), snowflake_to_slug(7)';
my $SECRETS = "SELECT encode(secret, 'hex') FROM (TABLE idgen_keys.mask_keys UNION ALL TABLE idgen_keys.slug_key) k";
my $DENIED = qr/permission denied to use the database's key/;
my $BOTH = qr/cannot choose between/;
my $ROLES = 'CREATE ROLE web; CREATE ROLE visitor LOGIN; CREATE ROLE analyst LOGIN IN ROLE pg_read_all_data;
	CREATE ROLE backup LOGIN BYPASSRLS IN ROLE pg_read_all_data; CREATE ROLE loader IN ROLE pg_write_all_data';

# It logs all that it can.
my $node = IdgenNode->create(
	'main', conf => "
	session_preload_libraries = auto_explain
	auto_explain.log_min_duration = 0
	auto_explain.log_nested_statements = on
	auto_explain.log_verbose = on
	log_parameter_max_length_on_error = -1");
my $file = $node->basedir . '/dump';

# Gives what pg_dump has complained of.
sub dump_as
{
	my ($role, @options) = @_;
	return (run_command([ 'pg_dump', '--no-sync', "--file=$file", @options, $node->connstr('shop') . " user=$role" ]))[1];
}

sub restore_by_owner
{
	my ($name, @options) = @_;

	$node->create_tenant($name, empty => 1);
	return command_checks_all([ 'pg_restore', @options, '-d', $node->owner_connstr($name), $file ],
		0, [], [qr/^$/], "$name: the restore");
}

sub has_the_key
{
	my ($server, $database, $links, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($server->sql("SET ROLE web; $LINKS", $database), $links, "$name has the keys and the grant");
	return $server->fails("SET ROLE visitor; $LINKS", '42501', $DENIED, "$name has no more grants", $database);
}

$node->sql($ROLES);
$node->create_tenant('shop');
is(dump_as($_), '', "with no key, $_ can dump") for qw(visitor analyst);

like($node->messages_of("SET ROLE visitor; SELECT $_()", 'shop'), qr/42501: permission denied for function/, "$_ is the owner's")
  for qw(idgen_create_key idgen_rotate_key idgen_ignore_key_file);

# Managed services and frameworks open all new objects to their API's roles.
$node->as_owner('shop',
	'ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO visitor, PUBLIC; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO visitor;
	 CREATE SCHEMA idgen_keys; SELECT idgen_create_key();
	 ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM visitor, PUBLIC;
	 ALTER DEFAULT PRIVILEGES REVOKE ALL ON SCHEMAS FROM visitor');
my $links = $node->as_owner('shop', $LINKS);
my ($mask, $slug) = split /\|/, $links;
my $READ = "SELECT snowflake_unmask('$mask'), snowflake_from_slug('$slug')";

is($node->sql("SELECT has_table_privilege('visitor', 'idgen_keys.$_', 'SELECT, INSERT, TRUNCATE')", 'shop'),
	'f', "default privileges do not reach $_")
  for qw(mask_keys slug_key);
for my $role (qw(visitor analyst loader))
{
	$node->fails("SET ROLE $role; SELECT $_", '42501', $DENIED, "$role: $_", 'shop')
	  for 'snowflake_mask(7)', "snowflake_unmask('$mask')", 'snowflake_to_slug(7)', "snowflake_from_slug('$slug')";
}
is($node->sql("SET ROLE analyst; $SECRETS", 'shop'), '', 'pg_read_all_data sees no key');
$node->sql('SET ROLE loader; DELETE FROM idgen_keys.mask_keys; DELETE FROM idgen_keys.slug_key', 'shop');
is($node->as_owner('shop', $LINKS), $links, 'pg_write_all_data deletes none');

$node->as_owner('shop', $node->fails("SET ROLE web; $LINKS", '42501', $DENIED, 'web', 'shop')->advises(qr/\((GRANT .*)\)/));
is($node->sql("SET ROLE web; $LINKS; $READ", 'shop'), "$links\n7|7", "the hint's GRANT");
like($node->messages_of("SET ROLE web; $SECRETS", 'shop'), qr/42501: permission denied for table/, 'does not show the keys');
$node->as_owner('shop', 'CREATE FUNCTION link() RETURNS text SECURITY DEFINER RETURN snowflake_to_slug(7)');
is($node->sql('SET ROLE visitor; SELECT link()', 'shop'), $slug, 'a SECURITY DEFINER function lends the right');
$node->fails('SET ROLE visitor; SELECT snowflake_from_slug(link())', '42501', $DENIED, 'and only to itself', 'shop');

# Another session, with cached plans and an old snapshot.
my $session = $node->background_psql('shop', on_error_stop => 0);
$session->query_safe("SET ROLE web; PREPARE links AS $LINKS; PREPARE read AS $READ;
	BEGIN ISOLATION LEVEL REPEATABLE READ; EXECUTE links;");
my $rotator = $node->background_psql('shop');
$rotator->query_safe('BEGIN; SELECT idgen_rotate_key();');
is($session->query_safe('EXECUTE links;'), $links, 'a rotation neither shows nor blocks before its commit');
$session->query_safe('COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; EXECUTE links;');

my $second = $node->background_psql('shop');
$second->query_until(qr/asked/, "\\echo asked\nSELECT idgen_rotate_key() AS number \\gset\n");
$node->wait_for_sql('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
$rotator->query_safe('COMMIT;');
is($second->query_safe('SELECT :number;'), 3, 'two rotations take turns');
$_->quit for $rotator, $second;

isnt($node->as_owner('shop', $LINKS), $links, 'the masks are new');
$links = $node->as_owner('shop', $LINKS);
is($session->query_safe('EXECUTE links; EXECUTE read; COMMIT;'), "$links\n7|7", 'in an open transaction too');
$node->as_owner('shop', 'REVOKE USAGE ON SCHEMA idgen_keys FROM web');
is($session->query("EXECUTE links;\n\\echo :SQLSTATE"), '42501', 'a REVOKE reaches an open session');
$session->quit;
$node->as_owner('shop', 'GRANT USAGE ON SCHEMA idgen_keys TO web');

is( $node->sql(
		"CREATE TABLE many AS SELECT generate_series(1, 5000) AS id;
		 SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
		 SELECT count(*) FROM many WHERE id % 2 = 0 AND snowflake_from_slug(snowflake_to_slug(id)) = id;
		 DROP TABLE many", 'shop'),
	2500, 'a parallel query');

# A superuser who helps out does not run the owner's code as a superuser.
$node->as_owner('shop',
	q{CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
	  BEGIN RAISE WARNING 'run by %', current_user; SET work_mem = '77kB'; RETURN NEW; END $$;
	  CREATE TRIGGER report BEFORE INSERT ON idgen_keys.mask_keys FOR EACH ROW EXECUTE FUNCTION report()});
like($node->messages_of('BEGIN; SELECT idgen_rotate_key(); ROLLBACK', 'shop'), qr/run by pg_database_owner/, 'a trigger');
unlike($node->sql('BEGIN; SELECT idgen_rotate_key(); SHOW work_mem; ROLLBACK', 'shop'), qr/77kB/, 'and its settings');
$node->as_owner('shop', 'DROP FUNCTION report CASCADE');

is($node->as_owner('shop', "DROP FUNCTION link; DROP EXTENSION idgen; CREATE EXTENSION idgen; $LINKS"),
	$links, 'the keys outlive the extension');

like(dump_as($_), qr/permission denied|row-level security/, "with a key, $_ cannot dump") for qw(visitor analyst);
is(dump_as('backup'), '', 'a role with BYPASSRLS can');
is(dump_as('shop', '--format=custom'), '', 'and the owner');
restore_by_owner('restored');
has_the_key($node, 'restored', $links, "another owner's restore");
restore_by_owner('bare', qw(--no-owner --no-privileges));
is($node->as_owner('bare', "$LINKS; SELECT idgen_rotate_key(); $READ"), "$links\n4\n7|7", 'it works with no owners too');
is($node->sql("SET ROLE analyst; $SECRETS", 'bare'), '', 'and shows no key');
$node->as_owner('bare', scalar examples('other-ids', 'Dumping and restoring keys'));
is($node->sql("BEGIN; ALTER DATABASE bare OWNER TO visitor; SET ROLE visitor; $READ; ROLLBACK", 'bare'),
	'7|7', "after the manual's steps, they follow the database's owner");

restore_by_owner('structure', '--schema-only');
is(dump_as('visitor', qw(--format=custom --exclude-schema=idgen_keys)), '', 'any reader can dump the rest');
restore_by_owner('developer');
for my $copy (qw(structure developer))
{
	$node->fails($LINKS, '55000', qr/without a key/, "$copy has no key", $copy);
	unlike($node->as_owner($copy, "SELECT idgen_create_key(); $LINKS"), qr/$slug/, "$copy gets one of its own");
}

$node->sql('ALTER DATABASE restored OWNER TO visitor');
is($node->sql("SET ROLE visitor; $LINKS", 'restored'), $links, 'the keys go to a new owner');
$node->fails("SET ROLE restored; $LINKS", '42501', $DENIED, 'and not the old one', 'restored');

# Two migrations at once.
$node->create_tenant('raced');
my ($winner, $loser) = map { $node->background_psql('raced', on_error_stop => 0) } 1, 2;
$winner->query_safe('SET client_min_messages = warning; BEGIN; SELECT idgen_create_key();');
$loser->query_until(qr/asked/, "\\echo asked\nSELECT idgen_create_key();\n");
$node->wait_for_sql('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
$winner->query_safe('COMMIT;');
is($loser->query('\echo :SQLSTATE'), '42710', 'the second of two callers finds the key');
$_->quit for $winner, $loser;

# A role that may only create objects cannot choose the database's key.
$node->create_tenant('planted');
$node->as_owner('planted', 'GRANT CREATE ON DATABASE planted TO visitor');
$node->sql(
	"SET ROLE visitor; CREATE SCHEMA idgen_keys; GRANT ALL ON SCHEMA idgen_keys TO PUBLIC;
	 CREATE TABLE idgen_keys.mask_keys AS SELECT 1 AS number, sha256('') AS secret", 'planted');
$node->fails($_, '55000', qr/does not belong to the database's owner/, "another role's schema: $_", 'planted')
  for $LINKS, 'SELECT idgen_create_key()';

my $standby = $node->copy('standby', has_streaming => 1);
has_the_key($standby, 'shop', $links, 'a standby');
$links = $node->as_owner('shop', "SELECT idgen_rotate_key() \\gset\n$LINKS");
$node->wait_for_catchup($standby);
is($standby->sql("$LINKS; $READ", 'shop'), "$links\n7|7", 'and follows a rotation');
$standby->stop;

my @secrets = split /\n/, $node->as_owner('shop', $SECRETS);
my $plan = $node->as_owner('shop', "EXPLAIN (VERBOSE, ANALYZE) $LINKS WHERE snowflake_from_slug('$slug') = 7");
my $log = slurp_file($node->logfile);

is(scalar(grep { /^[0-9a-f]{64}$/ } @secrets), 5, 'the owner reads the keys');
like($log, qr/Insert on idgen_keys.mask_keys/, 'the log has the plans that made them');
is(scalar(grep { "$plan $log" =~ /$_/ } @secrets), 0, 'and no plan or log has a key');

# A key file arrives, with the manual's keys.
my $keys = $node->data_dir . '/idgen.keys';
replace_file($keys, scalar examples('reference', "The key file's format"));
chmod oct 600, $keys or die "chmod: $!";
$node->configure(key_file => 'idgen.keys');
my $file_links = $node->sql($LINKS);

$node->fails("SELECT $_", '55000', $BOTH, "with both: $_", 'shop')
  for 'snowflake_mask(7)', "snowflake_unmask('$mask')", 'snowflake_to_slug(7)', "snowflake_from_slug('$slug')";
$node->fails("BEGIN; $_ idgen_keys.mask_keys, idgen_keys.slug_key; $LINKS", '55000', $BOTH, "$_ does not let the file in", 'shop')
  for 'TRUNCATE', 'DROP TABLE';
$node->fails('SELECT idgen_create_key()', '55000', $BOTH, 'no key is made beside a file');
is($node->sql($LINKS), $file_links, 'so those links go on');
is($node->sql("DROP SCHEMA idgen_keys CASCADE; $LINKS", 'developer'), $file_links, 'the choice of the file');
is($node->as_owner('shop', "SELECT idgen_ignore_key_file(), idgen_ignore_key_file() \\gset\n$LINKS"),
	$links, "the owner's choice of the database's key");
$node->sql('SELECT idgen_ignore_key_file()', 'bare');
is($node->as_owner('bare', "$READ; SELECT viewowner FROM pg_views WHERE schemaname = 'idgen_keys'"), "7|7\npg_database_owner", "a superuser's");
dump_as('shop', '--format=custom');
restore_by_owner('chosen');
has_the_key($node, 'chosen', $links, 'a dump with the choice');

$node->configure(key_file => '');
$node->fails($LINKS, '55000', qr/without a key/, 'a server that has lost its setting');
$node->configure(key_file => 'idgen.keys');
$node->sql(scalar examples('other-ids', 'Moving from a file to the database'));
unlink $keys;
is($node->sql("SET ROLE shop; $LINKS"), $file_links, "the manual's move from the file keeps the links");

my $upgraded = IdgenNode->create('upgraded', empty => 1);
$node->configure(key_file => '');
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
has_the_key($upgraded, 'shop', $links, 'the upgraded server');

done_testing();
