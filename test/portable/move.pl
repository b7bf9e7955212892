# A database moves between the editions, as its owner, and keeps its defaults,
# its tables' files and the order of its IDs. idgen_remove() takes all of the
# portable edition away, and nothing else.
use strict;
use warnings;

use Portable;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $LAYOUT = 'default machine=3';
my $EXTENSION = 'CREATE EXTENSION idgen;';
my $PORTABLE = "\\i $Portable::FILE";

my $SHOP = <<"SQL";
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next('$LAYOUT'), code text DEFAULT 'o' || nanoid_next(5),
	CONSTRAINT is_recent CHECK (snowflake_time(id, '$LAYOUT') > '2025-01-02 03:04+00'));
CREATE INDEX by_shard ON orders (snowflake_shard(id, 4));
COMMENT ON INDEX by_shard IS 'kept';
CREATE TABLE old_orders () INHERITS (orders);
ALTER TABLE old_orders ALTER id SET DEFAULT -snowflake_next();

CREATE TABLE events (id bigint DEFAULT snowflake_next(), tag uuid DEFAULT uuid_v7_next()) PARTITION BY HASH (id);
CREATE TABLE events_0 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE events_1 PARTITION OF events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON events (snowflake_to_base62(id));
CREATE POLICY is_past ON events USING (snowflake_time(id) < now() + interval '1 day');

CREATE FUNCTION new_key() RETURNS bigint RETURN snowflake_next();
CREATE DOMAIN key AS bigint DEFAULT new_key();
CREATE TABLE notes (id key);

CREATE VIEW timed AS SELECT id, snowflake_time(id), (snowflake_decode(id)).machine_id FROM orders;
CREATE VIEW health WITH (security_barrier) AS SELECT state, (SELECT count(*) FROM timed) FROM idgen_status;
GRANT SELECT ON timed TO PUBLIC;
SQL

# Its owner has no superuser rights, and every connection is the owner's.
sub own_server
{
	my ($name, %options) = @_;
	my $node = server($name, %options, empty => 1, conf => "idgen.layout = '$LAYOUT'\n" . ($options{conf} // ''));

	$node->start;
	$node->sql('CREATE ROLE app LOGIN; ALTER DATABASE postgres OWNER TO app');
	return bless $node, 'Portable';
}

sub move_sql
{
	my ($edition, $machine_id) = (@_, '');
	return "BEGIN; SELECT idgen_move_out();\n$edition\nSELECT idgen_move_in($machine_id); COMMIT;";
}

sub moves
{
	my ($node, $name, @how) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $before = $node->next_id;

	is($node->messages_of(move_sql(@how)), '', $name);
	return cmp_ok($node->next_id, '>', $before, 'IDs go on ascending');
}

sub refused
{
	my ($node, $sql, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return like($node->messages_of($sql), qr/ERROR:  $pattern/s, $name);
}

sub dump_of
{
	my ($node, @options) = @_;
	my ($dump) = run_command([ 'pg_dump', @options, $node->connstr('postgres') ]);

	return $dump =~ s/^\\(un)?restrict .*//mgr;
}

automatic_scenario 'a round trip under load' => sub {
	my $node = own_server('main');
	my $files = q{SELECT array_agg(relfilenode ORDER BY relname) FROM pg_class
		WHERE relnamespace = '"ID gen"'::regnamespace AND (relkind = 'r' OR relname = 'orders_pkey')};
	my $past = q{SELECT snowflake_at('2026-01-01') FROM generate_series(1, 3)};

	$node->sql('CREATE SCHEMA "ID gen"; ALTER DATABASE postgres SET search_path = "ID gen"');
	$node->sql("$EXTENSION $SHOP");
	$node->draw($past);
	my ($schema, $old_files, $servers) =
	  (dump_of($node, '-s'), $node->sql($files), $node->next_machine_id);
	my $pause = 'SELECT pg_sleep(0.01);';
	my @inserts = map { "$pause INSERT INTO $_ DEFAULT VALUES RETURNING id" } qw(orders events notes);
	my $load = load($node, clients => 3, sql => \@inserts);
	my $caller = load($node, clients => 1, sql => ["$pause SELECT snowflake_batch(5)"]);
	my $prepared = $node->background_psql('postgres');

	$prepared->query_safe('PREPARE note AS INSERT INTO notes DEFAULT VALUES RETURNING id; EXECUTE note');
	$load->wait_for_ids(5);

	local $ENV{PGOPTIONS} = '-c datestyle=SQL,DMY -c quote_all_identifiers=on';
	moves($node, 'to the portable edition', $PORTABLE);
	is($node->sql(q{SELECT count(*) FROM pg_extension WHERE extname = 'idgen'}), 0, 'the extension is gone');
	is($node->status("layout = '$LAYOUT'::snowflake_layout"), 't', 'the layout has come along');
	is($node->sql("SELECT machine_id FROM idgen_leases WHERE kind = 'lease'"),
		$servers, "the server's machine ID is kept from being picked");
	refused($node, "SELECT idgen_configure(machine_id => $servers)", '55006', 'and from being pinned');
	$node->draw($past);
	$node->note_ids($prepared->query_safe('EXECUTE note'));
	$load->wait_for_ids(5);

	moves($node, 'and back', $EXTENSION);
	delete $ENV{PGOPTIONS};
	is($node->next_machine_id, $servers, 'the server has kept its machine ID');
	$node->draw($past);
	$node->note_ids($prepared->query_safe('EXECUTE note'));
	$prepared->quit;
	$load->wait_for_ids(5);

	is($load->stop, '', 'no writer has met an error, or an ID out of order');
	$caller->wait_for_ids;
	my $met = $caller->stop;
	note "a bare call has met '$met'";
	ok($met !~ /lost|died|descending/ && $caller->failures <= 2, 'a bare call fails at most once in each move');
	is($node->sql($files), $old_files, 'no table was rewritten');
	is(dump_of($node, '-s'), $schema, 'a dump of the schema is as it was');
};

automatic_scenario 'from a pinned server to a managed service, and back' => sub {
	my $own = own_server('own', conf => 'idgen.machine_id = 1');
	my $managed = portable_server('managed', empty => 1);
	my $insert = 'INSERT INTO orders DEFAULT VALUES RETURNING id';

	$own->sql("$EXTENSION CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next('$LAYOUT'))");
	my $first = $own->draw($insert);
	refused($own, move_sql($PORTABLE), '55000: the move would give up a pin', 'a pin is not dropped unasked');
	moves($own, 'to the portable edition', $PORTABLE, 2);
	is($own->next_machine_id, 2, 'with a pin of its own');

	$managed->restore_dump_of($own);
	$managed->sql('SELECT idgen_configure(machine_id => -1)');
	my $second = $managed->draw($insert);
	cmp_ok($second, '>', $first, 'the managed service goes on');

	$own->as_superuser('DROP DATABASE postgres; CREATE DATABASE postgres OWNER app', 'template1');
	$own->restore_dump_of($managed);
	refused($own, move_sql($EXTENSION, 2), '55000: idgen.machine_id is not 2', "the extension's pin is the server's");
	moves($own, 'to the extension', $EXTENSION);
	cmp_ok($own->draw($insert), '>', $second, 'the first server goes on');
};

automatic_scenario 'what else goes along, and what is refused' => sub {
	my $node = own_server('main', fake_clock => 1);

	$node->as_superuser('CREATE ROLE member');
	$node->install;
	$node->sql(
		q{SELECT idgen_configure('default machine=2');
		CREATE TABLE orders (id bigint DEFAULT snowflake_next('default machine=2'))});
	$node->draw('INSERT INTO orders DEFAULT VALUES RETURNING id');
	refused($node, move_sql($EXTENSION), "55000: idgen.layout differs.*idgen.layout = '[^']* machine=2 ",
		'a server with another layout');
	$node->sql("SELECT idgen_accept_layout('$LAYOUT')");
	my $objects = 'SELECT sum(objid::bigint) FROM pg_depend';
	my $before = $node->sql($objects);

	refused($node, 'BEGIN; SELECT idgen_move_out(); COMMIT', '2D000', 'a commit in the middle');
	refused($node, 'SELECT idgen_move_in()', '55000: no move', 'the second step alone');
	refused($node, 'BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT idgen_move_out()', '25000', 'an old snapshot');
	refused($node, move_sql("CREATE SCHEMA other; SET search_path = other; $EXTENSION"), '3F000', 'another schema');
	refused(
		$node,
		'BEGIN; ALTER TABLE orders ADD shard integer GENERATED ALWAYS AS (snowflake_shard(id, 2)) STORED;
		CREATE MATERIALIZED VIEW times AS SELECT snowflake_time(id) FROM orders; SELECT idgen_move_out()',
		'2BP01: cannot move idgen.*column shard of table.*materialized view public.times',
		'what stores values');
	my $reader = $node->background_psql('postgres');
	$reader->query_safe('BEGIN; TABLE orders');
	refused($node, q{SET lock_timeout = '50ms'; SELECT idgen_move_out()}, '55P03.*public.orders', 'a busy table');
	$reader->quit;
	is($node->sql($objects), $before, 'none of these has changed anything');

	my $lease = "idgen_lease_acquire('web', '$LAYOUT', '1 hour'";
	my ($leased, $until) = split /\|/, $node->sql("SELECT machine_id, valid_until FROM $lease)");
	my $reclaim = "SELECT machine_id FROM $lease, machine_id => $leased, held_until => '$until')";

	$node->clock->step(-30);
	refused($node, move_sql($EXTENSION), '55006: .*ahead of this server', 'the extension, while the clock is behind');
	$node->clock->step(30);
	moves($node, 'to the extension', $EXTENSION);
	ok($node->draw('INSERT INTO orders DEFAULT VALUES RETURNING id'), 'a default can still name the retired layout');
	refused($node, "SELECT idgen_lease_acquire('other', '$LAYOUT', '1 min', machine_id => $leased)", '55006',
		'a lease still holds');
	is($node->sql($reclaim), $leased, 'and its holder reclaims it');

	refused($node, 'BEGIN; CREATE TABLE typed (id snowflake); SELECT idgen_move_out()',
		'2BP01: cannot move idgen.*column id of table public.typed', "a column of the extension's type");
	refused($node, 'BEGIN; CREATE TABLE clocked (at bigint DEFAULT hlc_next());' . move_sql($PORTABLE),
		'2BP01: .*column at of table public.clocked depends on function public.hlc_next', 'a function that needs C');
	$node->as_superuser('CREATE TABLE not_ours (id bigint DEFAULT snowflake_next())');
	refused($node, 'SELECT idgen_move_out()', '2BP01: .*not_ours belongs to the role', "another role's table");
	$node->as_superuser('DROP TABLE not_ours; GRANT EXECUTE ON FUNCTION idgen_lease_renew TO member;
		REVOKE ALL ON FUNCTION snowflake_batch FROM PUBLIC');

	$node->next_id;
	$node->clock->step(-3600);
	moves($node, 'to the portable edition, while the clock is behind', $PORTABLE);
	ok($node->draw('INSERT INTO orders DEFAULT VALUES RETURNING id'), 'the retired layout has come back');
	is( $node->sql(
			q{SELECT has_function_privilege('member', 'idgen_lease_renew'::regproc, 'EXECUTE'),
			has_function_privilege('member', 'snowflake_batch'::regproc, 'EXECUTE')}),
		't|f',
		'so have the grants');

	$node->clock->step(10 * 86400);
	$node->next_id;
	$node->clock->step(3610 - 10 * 86400);
	$node->next_id;
	my ($forget) = $node->messages_of(move_sql($EXTENSION)) =~ /55006: .*leap.*(SELECT setval.*?\))/s;
	ok($forget, 'the extension could not skip the times that a leap has used');
	$node->sql($forget);
	like($node->messages_of(move_sql($EXTENSION)),
		qr/\A(?!.*ERROR).*no privileges were granted for "idgen_lease_renew"/s,
		'once they are forgotten it takes over, and names the grants that need a superuser');

	$node->append_conf('postgresql.conf', sprintf "idgen.coordinator = 'host=%s port=%d'", $node->host, $node->port);
	$node->restart;
	refused($node, 'SELECT idgen_move_out()', '55000: .* in a fleet', 'a member of a fleet');
};

automatic_scenario 'removing the portable edition' => sub {
	my $node = portable_server('main', empty => 1);
	my $insert = 'INSERT INTO idgen_notes DEFAULT VALUES RETURNING id';

	# The user's own objects lie beside idgen's, and have names like theirs.
	$node->sql(<<~'SQL');
		CREATE SCHEMA "ID gen";
		ALTER DATABASE postgres SET search_path = "ID gen";
		CREATE TABLE "ID gen".idgen_notes (id bigint);
		CREATE FUNCTION "ID gen".snowflake_next(integer, integer) RETURNS integer RETURN 1;
		CREATE ROLE other LOGIN;
		GRANT other TO app;
		GRANT USAGE ON SCHEMA "ID gen" TO other;
		SQL
	my $before = dump_of($node);

	$node->install;
	$node->next_id;
	$node->sql(<<~'SQL');
		ALTER TABLE idgen_notes ALTER id SET DEFAULT snowflake_next(), ADD layout snowflake_layout;
		CREATE VIEW health AS SELECT state FROM idgen_status;
		CREATE OPERATOR @@ (RIGHTARG = bigint, FUNCTION = snowflake_after);
		SQL
	my $refusal = $node->messages_of('SELECT idgen_remove()');

	like($refusal, qr/2BP01: cannot remove idgen because other objects depend on it/, 'what is in use is not removed');
	is_deeply(
		[ $refusal =~ /^(?:DETAIL:  )?(.*) depends on /mg ],
		[
			'column layout of table "ID gen".idgen_notes', 'default value for column id of table "ID gen".idgen_notes',
			'operator "ID gen".@@(NONE,bigint)', 'view "ID gen".health'
		],
		'the error lists all that depends on it');
	ok($node->draw($insert), 'and the default still works');

	$node->sql(
		'ALTER TABLE idgen_notes ALTER id DROP DEFAULT, DROP layout; TRUNCATE idgen_notes;
		DROP VIEW health; DROP OPERATOR @@ (NONE, bigint)');
	like($node->messages_of("SET ROLE other; SELECT $_"), qr/ERROR:  42501/, "only the owner can call $_")
	  for 'idgen_remove()', 'idgen_catalog.remove()';
	like($node->messages_of('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT idgen_remove()'),
		qr/25000: idgen_remove\(\) needs the isolation level/, 'an old snapshot could hide a dependent');

	is($node->messages_of('SET search_path = pg_temp; SELECT "ID gen".idgen_remove()'), '', 'the removal is quiet');
	is(dump_of($node), $before, 'a dump is as it was before the installation');

	# pg_tle makes an extension of the file, as this does in the server's private copy of its scripts.
	my $scripts = $node->as_superuser(q{SELECT setting FROM pg_config WHERE name = 'SHAREDIR'}) . '/extension';
	append_to_file("$scripts/wrapped.control", "default_version = '1'\nsuperuser = false\n");
	append_to_file("$scripts/wrapped--1.sql", slurp_file($Portable::FILE));
	$node->sql('CREATE EXTENSION wrapped; ALTER TABLE idgen_notes ALTER id SET DEFAULT snowflake_next()');
	like($node->messages_of('SELECT idgen_remove()'), qr/2BP01: .*Use DROP EXTENSION wrapped/s,
		'an extension is left to DROP EXTENSION');

	my $last = $node->draw($insert);
	$node->sql(move_sql($PORTABLE));
	is($node->sql(q{SELECT count(*) FROM pg_extension WHERE extname = 'wrapped'}), 0, 'which a move does by itself');
	cmp_ok($node->draw($insert), '>', $last, 'and IDs go on');
};

done_testing();
