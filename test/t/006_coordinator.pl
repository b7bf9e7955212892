# The lease functions under concurrent calls, and on tables with unusual rows.
use strict;
use warnings;

use IdgenNode;
use Test::More;
use Wait;

my $node = IdgenNode->create('coordinator', conf => 'autovacuum = off');

# Eight clients share fifteen machine IDs, which change hands all the time. An
# old snapshot can make a call fail, and must not make it go wrong.
$node->sql(<<~'SQL');
	CREATE TABLE history (machine_id int, during tstzrange);
	CREATE FUNCTION acquire(OUT machine_id int, OUT token uuid) LANGUAGE plpgsql AS $$
	BEGIN
		SELECT a.machine_id, a.token INTO machine_id, token
		FROM idgen_lease_acquire('c' || random(), 'default machine=4', '1min') a;
	EXCEPTION WHEN serialization_failure THEN
		machine_id := -1;
		token := gen_random_uuid();
	END $$
	SQL
for my $isolation ('read committed', 'repeatable read')
{
	$node->clients_run($isolation, 100, qq{
		SET default_transaction_isolation = '$isolation';
		SELECT quote_literal(token) AS token, machine_id AS id FROM acquire() \\gset
		\\if :id >= 0
		SELECT quote_literal(token) AS token, quote_literal(valid_from) AS since
		FROM idgen_lease_renew(:token, '1min', now(), gen_random_uuid()) \\gset
		SELECT snowflake_floor(greatest(:since, now()) + interval '3ms',
			'default machine=4') AS last \\gset
		SELECT 1 / idgen_lease_release(:token, :last)::int;
		INSERT INTO history
		VALUES (:id, tstzrange(:since, snowflake_time(:last, 'default machine=4'), '[]'));
		\\endif
	});
	is($node->sql('SELECT count(*) FROM history'), 800, 'every call gets a lease') if $isolation eq 'read committed';
}
is( $node->sql(
		'SELECT count(*) > 800, count(*) FILTER (WHERE meets) FROM (
		   SELECT during && lag(during) OVER (PARTITION BY machine_id ORDER BY during)
		   FROM history) h (meets)'),
	't|0', 'no two leases overlap');
is($node->sql('SELECT count(*) FROM idgen_leases'), 15, 'one row for each machine ID');

# One client, as the server adds twenty empty pages for each that waits to extend the table.
is( $node->sql(
		q{TRUNCATE idgen_catalog.leases; CREATE TEMP TABLE versions (writer text);
		SELECT token FROM idgen_lease_acquire('steady', 'default', '1min') \gset
		SELECT format('INSERT INTO versions SELECT (SELECT xmin FROM idgen_catalog.leases) FROM idgen_lease_renew(%L)', :'token')
		FROM generate_series(1, 500) \gexec
		SELECT count(DISTINCT writer), pg_relation_size('idgen_catalog.leases') <= 2 * 8192 FROM versions}),
	'500|t', 'and the table stays small with no vacuum');

$node->sql('TRUNCATE idgen_catalog.leases');
$node->clients_run('retries', 20, "SELECT idgen_lease_acquire('one', 'default', '1min')");
is($node->sql('SELECT count(*) FROM idgen_leases'), 1, 'racing retries make one lease');

sub sqlstate_after_commit_of
{
	my ($first_sql, $waiting_sql) = @_;
	return $node->after_commit_of($first_sql, $waiting_sql) =~ /^ERROR:  (\w{5})/m ? $1 : '00000';
}

my $TOKEN = "'00000000-0000-0000-0000-000000000001'";
my $RENEW = "SELECT idgen_lease_renew($TOKEN, next_token => gen_random_uuid())";

$node->sql('TRUNCATE idgen_catalog.leases');
is( sqlstate_after_commit_of(
		"SELECT idgen_lease_acquire('a', 'default', '1h', token => $TOKEN)",
		"SELECT idgen_lease_acquire('b', 'twitter', '1h')"),
	'22023', 'of two first leases, only one sets the layout');
is(sqlstate_after_commit_of($RENEW, $RENEW), '42704', 'of two clones, only one renews');

$node->sql('DELETE FROM idgen_leases; SELECT snowflake_next()');
my $pin = $node->status('(machine_id + 1) % 1000');
is( sqlstate_after_commit_of(
		map { "SELECT idgen_lease_acquire('$_', 'default', '1h', machine_id => $pin)" } qw(a b)),
	'55006', 'of two holders, only one gets a pin');

my $own = $node->status('machine_id');
$node->fails("SELECT idgen_lease_acquire('c', 'default', '1h', machine_id => $own)",
	'55006', qr/Its holder, .*, has it for good/, "the coordinator's own machine ID");

# An announcement erases the mark that spares sessions from reading the tables.
sub is_announced
{
	my ($sql) = @_;
	my $mark = 'SELECT last_value FROM idgen_catalog.checked_generation';

	$node->sql('SELECT snowflake_next()') for 1 .. 2;
	return $node->sql($mark) ne $node->sql("$sql \\g /dev/null\n$mark");
}

my $spare = 1023;
my $ACQUIRE_SPARE = "SELECT idgen_lease_acquire(random()::text, 'default', '1h', machine_id => $spare, token => $TOKEN)";
for my $case (
	[ 1, 'a new lease', $ACQUIRE_SPARE ],
	[ 0, 'a renewal', "SELECT idgen_lease_renew($TOKEN)" ],
	[ 0, "a keeper's renewal", "SELECT idgen_lease_renew($TOKEN, '1h', now(), $TOKEN)" ],
	[ 0, 'a release', "SELECT idgen_lease_release($TOKEN, 0)" ],
	[ 1, 'a new holder', $ACQUIRE_SPARE ],
	[ 1, 'an update by hand', 'UPDATE idgen_leases SET expires_at = expires_at' ],
	[ 1, 'a deletion', "DELETE FROM idgen_leases WHERE machine_id = $spare" ])
{
	my ($expected, $name, $sql) = @$case;

	is(0 + is_announced($sql), $expected, "running sessions hear of $name: $expected");
}

my $idler = $node->background_psql('postgres');
$idler->query_safe("BEGIN; SELECT idgen_lease_acquire('idler', 'default', '1h', region => 3)");
is( $node->sql(
		"SELECT count(DISTINCT (idgen_lease_acquire('r' || n, 'default', '1h', 3)).machine_id)
		 FROM generate_series(1, 29) n"),
	29, 'an open transaction holds up no other lease');
$idler->quit;

# As after a dump that is restored into a table that has the rows already.
$node->sql('TRUNCATE idgen_catalog.claims');
$node->sql("TRUNCATE idgen_catalog.leases;
	SELECT idgen_lease_acquire('a', 'default', '1min', machine_id => 7, token => $TOKEN);
	CREATE TEMP TABLE dumped AS TABLE idgen_leases;
	SELECT idgen_lease_renew($TOKEN, '1h');
	CREATE TEMP TABLE renewed AS TABLE idgen_leases;
	TRUNCATE idgen_catalog.leases;
	INSERT INTO idgen_leases TABLE dumped UNION ALL TABLE renewed UNION ALL TABLE dumped");
my $until = $node->sql('SELECT max(valid_until) FROM idgen_leases');
my $SEVEN = "SELECT idgen_lease_acquire('b', 'default', '5min', machine_id => 7)";
my $minute = $node->sql(q{SELECT to_char(max(expires_at) AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI') FROM idgen_leases});
$node->fails($SEVEN, '55006', qr/has it until $minute/, 'of three rows for one lease, the longest counts');
$node->sql("SELECT idgen_lease_release($TOKEN)");
is($node->sql("SELECT count(*), min(valid_until) >= '$until' FROM idgen_leases"),
	'1|t', 'a release leaves one row, and cuts nothing short');
$node->fails($SEVEN, '55006', qr/It has been used up to \d{4}-/, 'a released lease that reaches past the new one');

$node->sql("TRUNCATE idgen_catalog.leases;
	SELECT idgen_lease_acquire('a', 'default machine=11 sequence=11', '1h', machine_id => 0);
	INSERT INTO idgen_leases SELECT (jsonb_populate_record(l, jsonb_build_object('machine_id', n))).*
	FROM idgen_leases l, generate_series(1, 2046) n WHERE n <> 2000");
my $WIDE = "SELECT machine_id FROM idgen_lease_acquire(gen_random_uuid()::text, 'default machine=11 sequence=11', '1h')";
is($node->sql($WIDE), 2000, 'among two thousand leases, the one free machine ID is found');
$node->fails($WIDE, '55006', qr/fleet is full/, 'and then none');

is( $node->sql("TRUNCATE idgen_catalog.leases;
		SELECT FROM idgen_lease_acquire('a', 'default', '1h', token => $TOKEN);
		UPDATE idgen_leases SET valid_from = '-infinity';
		SELECT valid_from FROM idgen_lease_renew($TOKEN)"),
	'-infinity', 'a lease with no beginning is renewed as it is');

# Two restored coordinators on one server, each with a lease that ran out unreleased.
my @restored = qw(east west);
$node->sql("TRUNCATE idgen_catalog.leases; SELECT idgen_lease_acquire('old', 'default', '1s')");
$node->wait_for_sql('SELECT expires_at < now() FROM idgen_leases');
$node->sql("CREATE DATABASE $_ TEMPLATE postgres") for @restored;

my $ACQUIRE = "SELECT idgen_lease_acquire('new', 'default', '1min')";
$node->fails($ACQUIRE, '55006', qr/holding back/, "$_ holds", $_) for @restored;
wait_until 'both holds have ended', sub {
	!grep { $node->messages_of($ACQUIRE, $_) } @restored;
};

$node->sql("INSERT INTO idgen_leases (machine_id, holder, layout, valid_from, valid_until, holder_term, layout_term, kind)
	VALUES (-1, 'by hand', 'default', now(), 'infinity', 0, 0, 'hold')");
$node->fails($ACQUIRE, '55006', qr/until infinity/, 'a hold with no end');

# Each case is what another session commits after the snapshot, and what a call for a lease then meets.
for my $case (
	[ 'a hold', "idgen_lease_hold('1h')", '40001' ],
	[ 'a first lease under another layout', "idgen_lease_acquire('b', 'twitter', '1h', machine_id => 2)", '40001' ],
	[ 'its own first try', "idgen_lease_acquire('a', 'default', '1h', machine_id => 2, token => $TOKEN)", '40001' ],
	[ 'a lease on its machine ID', "idgen_lease_acquire('b', 'default', '1h', machine_id => 1)", '40001' ],
	[ 'an unrelated lease', "idgen_lease_acquire('b', 'default', '1h', machine_id => 2)", '00000' ])
{
	my ($name, $change, $sqlstate) = @$case;

	$node->sql('TRUNCATE idgen_catalog.leases');
	is( sqlstate_after_commit_of(
			"SELECT pg_advisory_xact_lock(1), $change",
			"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_advisory_xact_lock(1);
			SELECT idgen_lease_acquire('a', 'default', '1h', machine_id => 1, token => $TOKEN)"),
		$sqlstate, "an old snapshot misses $name");
}

$node->sql('TRUNCATE idgen_catalog.leases');
is( sqlstate_after_commit_of(
		"SELECT idgen_lease_acquire('a', 'default', '1h', machine_id => 1, token => $TOKEN)",
		"INSERT INTO idgen_catalog.leases VALUES (1, 'b', NULL, 'default', now(), now(), 0, 'lease')"),
	'00000', 'a restore waits for a new lease on its machine ID');
my $KEEPER_RENEWS = "SELECT idgen_lease_renew($TOKEN, '1h', now(), gen_random_uuid())";
is(sqlstate_after_commit_of($KEEPER_RENEWS, $KEEPER_RENEWS), '42704', 'of two cloned servers, only one renews');

$node->sql("TRUNCATE idgen_catalog.leases; SELECT idgen_lease_acquire('a', 'default', '1h', token => $TOKEN);
	ALTER TABLE idgen_catalog.leases SET UNLOGGED");
$node->fails($_, '55000', qr/has been altered/, 'a table that a crash would empty')
  for $ACQUIRE, $KEEPER_RENEWS;

sub start_anew
{
	my ($sql) = @_;
	return $node->sql("DROP EXTENSION idgen CASCADE; CREATE EXTENSION idgen; $sql");
}

start_anew('');
for my $call ("idgen_lease_renew($TOKEN)", "idgen_lease_release($TOKEN)")
{
	my $late = $node->background_psql('postgres');

	$node->sql('TRUNCATE idgen_catalog.leases');
	$late->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	$node->sql("SELECT idgen_lease_acquire('a', 'default', '1h', token => $TOKEN)");
	$late->query_safe(
		"DO \$\$BEGIN PERFORM $call; EXCEPTION WHEN serialization_failure THEN SET application_name = retry; END\$\$");
	is($late->query_safe('SHOW application_name'), 'retry', "40001 for $call, if the snapshot is older than the lease");
	$late->quit;
}

my $restore = $node->background_psql('postgres');
$node->sql('TRUNCATE idgen_catalog.leases');
$restore->query_safe(
	"BEGIN; INSERT INTO idgen_catalog.leases
	 SELECT n, 'old', NULL, 'sonyflake', now(), now(), 0, 'lease' FROM generate_series(0, 1023) n");
$node->fails("SELECT idgen_lease_acquire('a', 'sonyflake', '1h')", '55006', qr/fleet is full/, 'a pick during a large restore');
$restore->quit;

my $LEASE_FIVE = "SELECT idgen_lease_acquire('a', 'default', '1h', machine_id => 5, token => $TOKEN)";
my $ASK_FOR_FIVE = "SELECT idgen_lease_acquire('b', 'default', '1h', machine_id => 5)";

start_anew($LEASE_FIVE);
is( sqlstate_after_commit_of(
		"DELETE FROM idgen_leases; SELECT idgen_lease_acquire('c', 'twitter', '1h', machine_id => 6)", $ASK_FOR_FIVE),
	'22023', 'the layout changes while a call waits for its machine ID');

start_anew($LEASE_FIVE);
is( sqlstate_after_commit_of(
		"INSERT INTO idgen_leases
		SELECT (jsonb_populate_record(l, jsonb_build_object('valid_until', now() + '3h'))).* FROM idgen_leases l",
		$RENEW),
	'00000', 'a restore lengthens a lease while its renewal waits');

# A commit can also fall between two reads of one call. So each case below puts
# pause() into the first read, which then waits for the other session's commit.
$node->sql('CREATE FUNCTION pause() RETURNS boolean RETURN pg_advisory_xact_lock(1) IS NOT NULL');

# Another coordinator's lease that has run out is the sign of a restore.
start_anew(<<~"SQL");
	$LEASE_FIVE;
	UPDATE idgen_leases SET grantor = ~grantor, renewed_at = now() - interval '2h', expires_at = now() - interval '1h';
	ALTER FUNCTION idgen_catalog.coordinator_id RENAME TO real_id;
	CREATE FUNCTION idgen_catalog.coordinator_id() RETURNS bigint
		RETURN CASE WHEN pause() THEN idgen_catalog.real_id() END;
	SQL
is(sqlstate_after_commit_of("SELECT pause(); $RENEW", $ACQUIRE),
	'55006', 'a hold has no gap when the first holder returns to a restored coordinator');

start_anew(<<~"SQL");
	$LEASE_FIVE;
	ALTER TABLE idgen_catalog.claims RENAME TO real_claims;
	CREATE VIEW idgen_catalog.claims AS SELECT * FROM idgen_catalog.real_claims WHERE (SELECT pause());
	SQL
is( sqlstate_after_commit_of(
		"SELECT pause(); UPDATE idgen_catalog.leases SET layout = 'twitter', layout_term = 1",
		"SELECT idgen_lease_acquire('b', 'sonyflake', '1h')"),
	'22023', 'no third layout gets in while a fleet changes from one to another');

start_anew(<<~'SQL');
	INSERT INTO idgen_leases (machine_id, holder, layout, valid_from, valid_until, holder_term, layout_term, kind)
	VALUES (5, 'server', 'default', now(), now() + '3h', 0, 0, 'embedded');
	ALTER FUNCTION idgen_catalog.embedded_holders RENAME TO real_holders;
	CREATE FUNCTION idgen_catalog.embedded_holders() RETURNS TABLE (machine_id integer, holder text, label text)
		STABLE BEGIN ATOMIC SELECT * FROM idgen_catalog.real_holders() WHERE (SELECT pause()); END;
	SQL
is(sqlstate_after_commit_of("SELECT pause(); UPDATE idgen_leases SET valid_until = 'infinity'", $ASK_FOR_FIVE),
	'55006', 'a claim counts while its end is being changed');

done_testing();
