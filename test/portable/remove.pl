# idgen_remove() takes all of the portable edition away, and nothing else.
use strict;
use warnings;

use Portable;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = Portable->create('main', empty => 1);

sub dump_of_database
{
	my ($dump) = run_command([ 'pg_dump', $node->connstr('postgres') ]);
	return $dump =~ s/^\\(un)?restrict .*//mgr;
}

# The user's own objects lie beside idgen's, and have names like theirs.
$node->sql(<<'SQL');
CREATE SCHEMA "ID gen";
ALTER DATABASE postgres SET search_path = "ID gen";
CREATE TABLE "ID gen".idgen_notes (id bigint);
CREATE FUNCTION "ID gen".snowflake_next(integer, integer) RETURNS integer RETURN 1;
CREATE ROLE other LOGIN;
GRANT other TO app;
GRANT USAGE ON SCHEMA "ID gen" TO other;
SQL
my $before = dump_of_database();

$node->install;
$node->next_id;
$node->sql(<<'SQL');
ALTER TABLE idgen_notes ALTER id SET DEFAULT snowflake_next(), ADD layout snowflake_layout;
CREATE VIEW health AS SELECT state FROM idgen_status;
CREATE OPERATOR @@ (RIGHTARG = bigint, FUNCTION = snowflake_after);
SQL
my $in_use = dump_of_database();
my $refusal = $node->messages_of('SELECT idgen_remove()');

like($refusal, qr/2BP01: cannot remove idgen because other objects depend on it/, 'what is in use is not removed');
is_deeply(
	[ $refusal =~ /^(?:DETAIL:  )?(.*) depends on /mg ],
	[
		'column layout of table "ID gen".idgen_notes', 'default value for column id of table "ID gen".idgen_notes',
		'operator "ID gen".@@(NONE,bigint)', 'view "ID gen".health'
	],
	'the error lists all that depends on it');
is(dump_of_database(), $in_use, 'and nothing has changed');

$node->sql(
	'ALTER TABLE idgen_notes ALTER id DROP DEFAULT, DROP layout; DROP VIEW health; DROP OPERATOR @@ (NONE, bigint)');
like($node->messages_of("SET ROLE other; SELECT $_"), qr/ERROR:  42501/, "only the owner can call $_")
  for 'idgen_remove()', 'idgen_catalog.remove()';
like($node->messages_of('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT idgen_remove()'),
	qr/25000: idgen_remove\(\) needs the isolation level/, 'an old snapshot could hide a dependent');

is($node->messages_of('SET search_path = pg_temp; SELECT "ID gen".idgen_remove()'), '', 'the removal is quiet');
is(dump_of_database(), $before, 'a dump is as it was before the installation');

# pg_tle makes an extension of the file, as this does in the server's private copy of its scripts.
my $scripts = $node->as_superuser(q{SELECT setting FROM pg_config WHERE name = 'SHAREDIR'}) . '/extension';
append_to_file("$scripts/wrapped.control", "default_version = '1'\nsuperuser = false\n");
append_to_file("$scripts/wrapped--1.sql", slurp_file($Portable::FILE));
$node->sql('CREATE EXTENSION wrapped; ALTER TABLE idgen_notes ALTER id SET DEFAULT snowflake_next()');
like($node->messages_of('SELECT idgen_remove()'), qr/2BP01: .*Use DROP EXTENSION wrapped/s,
	'an extension is left to DROP EXTENSION');

my $insert = 'INSERT INTO idgen_notes DEFAULT VALUES RETURNING id';
my $last = $node->draw($insert);
$node->sql("BEGIN; SELECT idgen_move_out();\n\\i $Portable::FILE\nSELECT idgen_move_in(); COMMIT");
is($node->sql(q{SELECT count(*) FROM pg_extension WHERE extname = 'wrapped'}), 0, 'which a move does by itself');
cmp_ok($node->draw($insert), '>', $last, 'and IDs go on');

done_testing();
