# Who may use idgen.key_file. test/upgrade/defaults_and_keys.pl has the way from 0.1.0.
use strict;
use warnings;

use Files;
use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $KEY = 'a1' x 32;
my $DENIED = qr/permission denied to use idgen\.key_file/;
my $MASK = 'SELECT snowflake_mask(7)';
my $PRIVILEGE = 'SET ON PARAMETER idgen.key_file';

sub save_key
{
	my ($path, $key) = @_;

	replace_file($path, "$key\n");
	chmod oct 600, $path or die "chmod: $!";
	return $path;
}

my $keys = PostgreSQL::Test::Utils::tempdir();
my $conf = "idgen.key_file = '" . save_key("$keys/server", $KEY) . "'";
my $node = IdgenNode->create('main', conf => $conf);
my $mask = $node->sql("SELECT snowflake_mask(7, '', '\\x$KEY')");

sub is_denied
{
	my ($sql, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return $node->fails($sql, '42501', $DENIED, $name, $database);
}

$node->sql('CREATE ROLE "web app"; CREATE ROLE visitor; CREATE ROLE owner CREATEDB');
is_denied("SET ROLE visitor; SELECT $_", $_)
  for 'snowflake_mask(7)', "snowflake_mask(7, 'a')", "snowflake_unmask('$mask')", "snowflake_unmask('$mask', 'a')",
  'snowflake_to_slug(7)', "snowflake_from_slug('00000000000')";
is($node->sql("SET ROLE visitor; SELECT snowflake_unmask('$mask', '', '\\x$KEY')"), 7, 'a given key needs no grant');

$node->sql(is_denied(qq{SET ROLE "web app"; $MASK}, 'before the grant')->advises(qr/\((GRANT .*)\)/));
is($node->sql(qq{SET ROLE "web app"; $MASK; SELECT snowflake_unmask('$mask')}), "$mask\n7", "the hint's GRANT");
is_denied(qq{SET ROLE "web app"; $MASK; SET ROLE visitor; $MASK}, 'the next role of the session');

# The grant gives no say in which file is used.
my $other = save_key("$keys/other", 'b2' x 32);
is($node->sql(qq{SET ROLE "web app"; SET idgen.key_file = '$other'; $MASK}), $mask, 'SET before the library loads');
like($node->messages_of(qq{SET ROLE "web app"; $MASK; $_ idgen.key_file = '$other'}),
	qr/ERROR:  (55P02|42501)/, "$_ afterwards")
  for 'SET', 'ALTER SYSTEM SET', 'ALTER ROLE "web app" SET';

# The manual's wrapper, in a view, and beside a direct call in one statement.
$node->sql(scalar examples('other-ids', 'Who may use the file'));
$node->sql(scalar examples('other-ids', 'Limiting a role to one scope'));
$node->sql(
	"CREATE VIEW wrapped AS SELECT invoice_link(7); CREATE VIEW direct AS $MASK;
	 GRANT SELECT ON wrapped, direct TO visitor");
is($node->sql('SET ROLE visitor; TABLE wrapped'),
	$node->sql("SELECT snowflake_mask(7, 'invoices')"), 'a SECURITY DEFINER function lends its right');
is_denied("SET ROLE visitor; SELECT snowflake_unmask(invoice_link(7), 'invoices')", 'but not to the rest of the statement');
is_denied('SET ROLE visitor; TABLE direct', "a view does not lend its owner's");
$node->sql("CREATE FUNCTION visitors_mask() RETURNS uuid SECURITY DEFINER RETURN snowflake_mask(7);
	ALTER FUNCTION visitors_mask OWNER TO visitor");
is_denied("$MASK; SELECT visitors_mask()", "nor does a superuser's call lend it to a function");

# A session that stays connected, and has a cached plan.
my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->query_safe("SET plan_cache_mode = force_generic_plan; PREPARE mask AS $MASK; EXECUTE mask; SET ROLE visitor;");

sub session_gets
{
	return $session->query("EXECUTE mask;\n\\echo :SQLSTATE");
}
is(session_gets(), '42501', "a superuser's plan does not help the next role");
$node->sql("GRANT $PRIVILEGE TO pg_database_owner");
for (
	[ "GRANT $PRIVILEGE TO visitor", "REVOKE $PRIVILEGE FROM visitor" ],
	[ "GRANT $PRIVILEGE TO PUBLIC", "REVOKE $PRIVILEGE FROM PUBLIC" ],
	[ 'GRANT shop TO visitor', 'REVOKE shop FROM visitor' ],
	[ 'ALTER ROLE visitor SUPERUSER', 'ALTER ROLE visitor NOSUPERUSER' ],
	[ 'ALTER DATABASE postgres OWNER TO visitor', 'ALTER DATABASE postgres OWNER TO CURRENT_USER' ])
{
	my ($give, $take) = @$_;

	$node->sql($give);
	is(session_gets(), "$mask\n00000", $give);
	$node->sql($take);
	is(session_gets(), '42501', $take);
}
$node->sql("REVOKE $PRIVILEGE FROM pg_database_owner");
$session->quit;
is_denied("BEGIN; GRANT $PRIVILEGE TO visitor; SET ROLE visitor; $MASK; ROLLBACK; SET ROLE visitor; $MASK",
	'a grant that was rolled back');

# As PostgREST logs in.
$node->sql('CREATE ROLE authenticator NOINHERIT IN ROLE shop, visitor');
is($node->sql("SET SESSION AUTHORIZATION authenticator; BEGIN; SET LOCAL ROLE shop; $MASK; COMMIT"),
	$mask, 'SET LOCAL ROLE brings the right');
is_denied("SET SESSION AUTHORIZATION authenticator; BEGIN; SET LOCAL ROLE shop; $MASK; COMMIT; $MASK",
	'until the transaction ends');

# A database's owner, who has created the extension.
$node->sql('SET ROLE owner; CREATE DATABASE owned');
$node->sql('SET ROLE owner; CREATE EXTENSION idgen', 'owned');
is_denied("SET ROLE owner; $_; $MASK", "the owner, after $_", 'owned')
  for 'DROP EXTENSION idgen; CREATE EXTENSION idgen', 'GRANT ALL ON FUNCTION snowflake_mask(bigint) TO owner',
  'ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO owner; DROP EXTENSION idgen; CREATE EXTENSION idgen';
like($node->messages_of("SET ROLE owner; GRANT $PRIVILEGE TO owner", 'owned'),
	qr/ERROR:  42501: permission denied for parameter/, 'cannot grant it');
is($node->sql("SET ROLE shop; $MASK", 'owned'), $mask, "a superuser's grant outlives the extension");

sub has_the_grants
{
	my ($server, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($server->sql("SET ROLE shop; $MASK"), $mask, "$name has the grant");
	$server->fails("SET ROLE visitor; $MASK", '42501', $DENIED, "$name has no more");
	return $server->stop;
}

has_the_grants($node->copy('standby', has_streaming => 1), 'a standby');

my $restored = IdgenNode->create('restored', conf => $conf);
my ($globals) = run_command([ qw(pg_dumpall --globals-only -d), $node->connstr ]);
my $superuser = $node->sql('SELECT current_user');
$restored->sql($globals =~ s/^CREATE ROLE "?\Q$superuser\E"?;//mr);
has_the_grants($restored, 'a dump of the globals');

my $upgraded = IdgenNode->create('upgraded', empty => 1, conf => $conf);
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
has_the_grants($upgraded, 'the upgraded server');

done_testing();
