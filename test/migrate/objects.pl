# pg_idgen migrate carries every kind of object, or says beforehand that it cannot.
use strict;
use warnings;

use IdgenNode;
use Migration;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main', conf => "wal_level = logical\nfsync = off");
my @RELATIONS = qw(branches books members loans_old loans_even loans_odd fines follows visits notes urgent_notes
  catalogue adults legacy.books friends shown);

create_app($node);
$node->sql('CREATE ROLE reader; GRANT CREATE ON DATABASE postgres TO app');

sub create_library
{
	my ($int, $small) = @_;
	return as_app($node, "\\set int $int\n\\set small $small\n" . slurp_file('test/lib/library.sql'));
}

sub start_again
{
	return $node->sql('DROP OWNED BY app CASCADE; GRANT CREATE ON SCHEMA public TO app');
}

sub rows
{
	return $node->sql(join '', map { "SELECT '$_', count(*), md5(string_agg(r::text, '' ORDER BY r::text)) FROM $_ r;" } @RELATIONS);
}

create_library('bigint', 'bigint');
my $wide = schema_of($node);
as_app($node, "SELECT idgen_adopt('books', 'book_id'); SELECT idgen_adopt(unnest('{branches, members, loans}'::regclass[]), 'id')");
my $adopted = schema_of($node);

start_again();
$node->sql('GRANT CREATE ON DATABASE postgres TO app');
create_library('integer', 'smallint');
$node->sql('REVOKE CREATE ON DATABASE postgres FROM app');
my ($narrow, $rows) = (schema_of($node), rows());

my $plan = migrates($node, 'a dry run', '--dry-run');
like($plan, qr/^  public\.visits \(\d+ kB\): member_id \(by its name\)$/m, 'it shows sizes and guesses');
like($plan, qr/^Disk space needed:\n  About \d+ kB/m, 'the disk space');
like($plan, qr/Statements that they have prepared fail/, 'and what clients will notice');
is(schema_of($node), $narrow, 'it changes nothing');

migrates($node, 'widening', '--keep-sequences');
is(schema_of($node), $wide, 'the schema is as if it had always been wide');
is(rows(), $rows, 'every row is as it was');
is( as_app(
		$node, "INSERT INTO branches DEFAULT VALUES RETURNING id; INSERT INTO members DEFAULT VALUES RETURNING id;
		INSERT INTO loans DEFAULT VALUES RETURNING id; SELECT count(*) FROM owing(13)"),
	"14\n21\n101\n9",
	'the sequences go on where they were');
like(migrates($node, 'a second run', '--keep-sequences'), qr/\AThere is nothing to do\.\n\z/, 'finds nothing to do');

my $summary = migrates($node, 'switching');
is(schema_of($node), $adopted, 'the schema is that of an adoption');
is( as_app(
		$node, "INSERT INTO branches DEFAULT VALUES RETURNING id AS branch \\gset
		INSERT INTO members DEFAULT VALUES RETURNING id AS member \\gset
		INSERT INTO books (title, branch) VALUES ('new', :branch) RETURNING book_id AS book \\gset
		INSERT INTO loans (book_id, member_id) VALUES (:book, 1) RETURNING id AS loan \\gset
		UPDATE loans SET member_id = :member WHERE id = :loan \\g /dev/null
		INSERT INTO follows VALUES (:member, :member, ARRAY[:book]);
		SELECT least(:branch, :member, :book, :loan) > 2 ^ 53, note::bigint = :loan, branch = :branch
		FROM notes, catalogue, (SELECT FROM shelf(:branch)) s WHERE member_id = :member AND book_id = :book"),
	't|t|t',
	'Snowflakes go through keys, views, rules and functions');
is(as_app($node, join('', $summary =~ /^  (ALTER TABLE .*)/mg) . 'INSERT INTO members DEFAULT VALUES RETURNING id'),
	22, "the summary's way back works");

# All that is in the way is found at once, and before any work.
start_again();
$node->sql('CREATE TABLE strangers (id serial PRIMARY KEY)');
as_app(
	$node, q{
	CREATE TABLE things (id serial PRIMARY KEY, CONSTRAINT dated CHECK (date '2000-01-01' + id IS NOT NULL));
	INSERT INTO things SELECT FROM generate_series(1, 20000);
	CREATE VIEW codes AS SELECT lpad(id::text, 6) FROM things;
	CREATE TABLE erased (what integer);
	CREATE RULE erase AS ON DELETE TO things DO ALSO INSERT INTO erased VALUES (OLD.id);
	CREATE DOMAIN small AS integer;
	CREATE TABLE tags (thing_id small);
	CREATE TABLE parts (thing integer REFERENCES things);
	CREATE TABLE secrets AS SELECT n AS thing_id FROM generate_series(1, 20000) n;
	ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	CREATE MATERIALIZED VIEW documents AS SELECT to_jsonb(t) FROM things t;
	CREATE FUNCTION hold(thing_id integer) RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1, thing_id)';
	CREATE TABLE ahead (id bigserial PRIMARY KEY); INSERT INTO ahead VALUES (9e18)});
$narrow = schema_of($node);

for my $mode ([], ['--dry-run'])
{
	my $run = Migration->run($node, @$mode, '--skip' => 'parts.thing');

	is($run->status, 1, "obstacles @$mode");
	like($run->output, qr/^In the way:\n(  .*\n)*  $_/m, "it lists: $_")
	  for 'table public.strangers belongs to the role', 'constraint dated on table public.things cannot be made again',
	  'view public.codes cuts a large ID short', 'rule erase on table public.things puts an ID into a narrow integer',
	  'column thing_id of table public.tags has the domain', 'table public.secrets hides rows from its owner',
	  'function public.hold\(integer\) cannot take bigint arguments',
	  'materialized view public.documents uses whole rows',
	  'column public.parts.thing is skipped, but a foreign key', 'the largest ID in column "id" of table "ahead"';
}
is(schema_of($node), $narrow, 'nothing is changed');

as_app($node, 'ALTER TABLE things DROP CONSTRAINT dated; DROP VIEW codes; DROP MATERIALIZED VIEW documents; TRUNCATE secrets');
like(migrates($node, 'the options get past the rest', qw(--table things --also erased.what --skip tags.thing_id --skip hold.thing_id)),
	qr/public\.secrets is small and cannot be copied, so it is rewritten/, 'a small table is rewritten if it must be');
is( $node->sql(
		"SELECT string_agg(attrelid::regclass::text, ' ' ORDER BY attrelid::regclass::text) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
		WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace AND attnum > 0 AND atttypid <> 'bigint'::regtype AND NOT attisdropped"),
	'strangers tags',
	'only what was left out is narrow');
$node->sql('DROP TABLE strangers');

# A subscriber would be sent the rows of the copy, and has no table for them.
start_again();
as_app($node, 'CREATE TABLE sent (id serial PRIMARY KEY); INSERT INTO sent SELECT FROM generate_series(1, 20000)');
$node->sql("CREATE PUBLICATION everything FOR ALL TABLES; SELECT pg_create_logical_replication_slot('subscriber', 'pgoutput')");
like(Migration->run($node)->output, qr/In the way:\n.*publication everything would send/, 'a publication of all tables');
$node->sql("SELECT pg_drop_replication_slot('subscriber')");
migrates($node, 'is no obstacle without a subscriber');
$node->sql('DROP PUBLICATION everything');

# A superuser's dry run must not run the owner's code.
start_again();
as_app(
	$node, q{CREATE FUNCTION planted(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
	CREATE TABLE bait (id bigserial PRIMARY KEY CHECK (planted(id) > 0)); CREATE INDEX ON bait (planted(id))});
migrates($node, "a superuser's dry run calls no function of the owner's", '--dry-run', '--dbname' => $node->connstr('postgres'));

# A foreign key that was bypassed cannot be validated, and must not leave the run stuck.
start_again();
as_app($node, 'CREATE TABLE owners (id serial PRIMARY KEY); CREATE TABLE orphans (owner integer REFERENCES owners)');
$node->sql('SET session_replication_role = replica; INSERT INTO orphans VALUES (7)');
like(migrates($node, 'a row that breaks a foreign key'),
	qr/warning: .*violates foreign key.*run: ALTER TABLE public.orphans VALIDATE CONSTRAINT/, 'gets a warning with the remedy');

# A child's columns are in the order in which they were added, and its copy has its parent's first.
start_again();
as_app($node, 'CREATE TABLE parent (id serial PRIMARY KEY); CREATE TABLE child (own text) INHERITS (parent); ALTER TABLE parent ADD late text');
like(migrates($node, 'inheritance'), qr/The columns of public\.child will be in another order/, 'the plan tells of a new order');

# The shop has objects of several owners, which need a member of both.
start_again();
$node->sql('CREATE ROLE shop_owner ROLE app; CREATE ROLE shop_reports ROLE app; CREATE ROLE shop_app;' . slurp_file('test/lib/shop.sql'));
$narrow = schema_of($node);
migrates($node, 'the shop', '--keep-sequences');
is( schema_of($node),
	$narrow =~ s/^(    (id|\w+_id|referrer)) integer/$1 bigint/mgr =~ s/NULL::integer/NULL::bigint/gr =~ s/^    AS integer\n//mgr,
	'differs only in its types');

done_testing();
