# SELECT lastval() after an INSERT with a Snowflake key does not give another table's key.
use strict;
use warnings;

use Files;
use IdgenNode;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = IdgenNode->create('main');
my $REFUSAL = qr/lastval cannot give a key.*RETURNING/s;
my $EARLIER = "SELECT FROM setval('counter', 6); SELECT FROM nextval('counter')";
my $INSERT = 'INSERT INTO orders DEFAULT VALUES';

$node->sql(<<'SQL');
CREATE SEQUENCE counter;
CREATE TABLE parents (id int PRIMARY KEY);
INSERT INTO parents VALUES (7);
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next(),
	parent int DEFAULT 7 REFERENCES parents DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE adopted (id serial PRIMARY KEY);
SELECT FROM idgen_adopt('adopted', 'id');
CREATE TABLE typed (id snowflake PRIMARY KEY DEFAULT snowflake_next('default'));
CREATE TABLE events (gone int, id bigint DEFAULT snowflake_next(), kind int DEFAULT 1, PRIMARY KEY (kind, id))
	PARTITION BY LIST (kind);
ALTER TABLE events DROP gone;
CREATE TABLE all_events PARTITION OF events DEFAULT;
CREATE VIEW orders_view AS TABLE orders;

CREATE TABLE identities (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text);
CREATE TABLE serials (id serial PRIMARY KEY, other bigint DEFAULT snowflake_next());
CREATE TABLE numbered (id bigint PRIMARY KEY DEFAULT snowflake_next(), number serial);
CREATE TABLE tokens (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), other bigint DEFAULT snowflake_next());
CREATE TABLE audited (id serial PRIMARY KEY);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO orders DEFAULT VALUES; RETURN NULL; END';
CREATE TRIGGER audit AFTER INSERT ON audited FOR EACH ROW EXECUTE FUNCTION audit();
CREATE FUNCTION take() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RETURN nextval('counter'); END$$;
SQL

# Each case has a new session, in which lastval() starts at 7.
sub refused
{
	my ($name, $sql, $question) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return $node->fails("$EARLIER; $sql; " . ($question // 'SELECT LASTVAL()'), '55000', $REFUSAL, $name);
}

sub gives
{
	my ($name, $wanted, $sql, $question) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my @lines = split /\n/, $node->sql("$EARLIER; $sql; " . ($question // 'SELECT lastval()'));

	return is($lines[-1], $wanted, $name);
}

refused('the INSERT loads the library', $INSERT);
refused("INSERT INTO $_", "INSERT INTO $_ DEFAULT VALUES") for qw(adopted typed events orders_view);
refused('RETURNING', "$INSERT RETURNING id");
refused('several rows', 'INSERT INTO orders (parent) VALUES (7), (7)');
refused('rows from a query', 'INSERT INTO orders (parent) SELECT id FROM parents ORDER BY id');
refused('a cast and an alias', $INSERT, 'SELECT lastval()::text AS id');
refused('a commit with a deferred check', "BEGIN; $INSERT; DEALLOCATE ALL; COMMIT");

gives('a later nextval', 8, "$INSERT; SELECT nextval('counter')");
gives('a later nextval that has the same value', 7, "$INSERT; $EARLIER");
gives('a nextval in the same query', 8, $INSERT, "SELECT lastval() FROM nextval('counter')");
gives('a nextval that PL/pgSQL has prepared', 9, "BEGIN; SELECT take(); $INSERT; SELECT take()");
gives('a nextval in a cursor', 8, "BEGIN; DECLARE c CURSOR FOR SELECT nextval('counter'); $INSERT; FETCH c");
gives('a nextval in the block that loads the library', 8, "DO 'BEGIN $INSERT; PERFORM take(); END'");
gives('a later identity', 1, "$INSERT; INSERT INTO identities DEFAULT VALUES");
gives('a later identity, by COPY', 2, "$INSERT; COPY identities (note) FROM stdin;\nnote\n\\.\n");
gives("INSERT INTO $_", 1, "$INSERT; INSERT INTO $_ DEFAULT VALUES") for qw(serials numbered audited);
gives('a Snowflake column that is not the key', 7, 'INSERT INTO tokens DEFAULT VALUES');
gives('a key that the client gives', 7, "LOAD 'idgen'; INSERT INTO orders VALUES (1)");
gives('currval', 7, $INSERT, "SELECT currval('counter')");
gives('lastval for the parent of two rows', 7,
	'INSERT INTO orders (parent) VALUES (lastval())',
	'INSERT INTO orders (parent) VALUES (lastval()) RETURNING parent');
gives('a bare call', 7, 'SELECT snowflake_next()');
gives('a read-only transaction with parallel workers', 7, <<'SQL');
BEGIN READ ONLY;
SELECT set_config(name, 'on', true) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT snowflake_next() FROM parents
SQL

$node->append_conf('postgresql.conf', 'shared_preload_libraries = idgen');
$node->restart;
refused('preloaded', $INSERT);
gives('preloaded, a later identity', 3, "$INSERT; INSERT INTO identities DEFAULT VALUES");

my $script = $node->basedir . '/script';
replace_file($script, "SELECT nextval('counter');\n$INSERT;\nSELECT lastval();\n");
for my $protocol (qw(extended prepared))
{
	command_fails_like([ qw(pgbench -n -t 1 -M), $protocol, '-f', $script, $node->connstr('postgres') ],
		$REFUSAL, "$protocol statements");
}

done_testing;
