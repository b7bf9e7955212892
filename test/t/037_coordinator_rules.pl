# The coordinator's rules, to the millisecond, under a clock that stands still.
use strict;
use warnings;

use IdgenNode;
use Test::More;

# Times are in milliseconds from this one.
my $START = 1_800_000_000_000;
my $TTL = 60_000;
my $YEAR = 365 * 86_400_000;

my $node = IdgenNode->create('coordinator', fake_clock => 1, conf => 'autovacuum = off');

# Machine IDs 0 to 3 are region 0, and 4 to 6 region 1.
my $LAYOUT = "'default machine=3 region=1'";

# A call gives "machine ID from until", or its error.
$node->sql(<<~"SQL");
	CREATE FUNCTION t(ms bigint) RETURNS timestamptz RETURN to_timestamp(($START + ms) / 1000.0);
	CREATE FUNCTION ms(at timestamptz) RETURNS numeric RETURN round(extract(epoch FROM at) * 1000 - $START);
	CREATE FUNCTION token(n integer) RETURNS uuid RETURN md5(n::text)::uuid;
	CREATE FUNCTION reply(call text) RETURNS text LANGUAGE plpgsql AS \$\$
	DECLARE
		result text;
	BEGIN
		EXECUTE 'SELECT concat_ws('' '', machine_id, ms(valid_from), ms(valid_until)) FROM ' || call INTO result;
		RETURN result;
	EXCEPTION WHEN OTHERS THEN
		RETURN SQLSTATE || ' ' || SQLERRM;
	END \$\$;
	SQL

my $HELD = '55006 machine ID 2 is leased to another holder';
my $ON_HOLD = '55006 the coordinator is holding back new leases';
my $NO_LEASE = '42704 no lease has this token';
my $CLOCK_OFF = "22008 the holder's clock is too far from the coordinator's";
my $OTHER_LAYOUT = "22023 the holder's layout differs from the fleet's";

sub at
{
	my ($ms) = @_;
	return $node->clock->freeze_at_ms($START + $ms);
}

sub call
{
	my ($function, %arguments) = @_;
	my $list = join ', ', map { "$_ => $arguments{$_}" } sort keys %arguments;

	return $node->sql("SELECT reply(\$\$$function($list)\$\$)");
}

sub acquire
{
	my ($holder, $token, %more) = @_;
	return call('idgen_lease_acquire',
		holder => "'$holder'", token => "token($token)", layout => $LAYOUT, ttl => "'1min'", %more);
}

sub pinned
{
	my ($holder, $token, %more) = @_;
	return acquire($holder, $token, machine_id => 2, %more);
}

sub picked
{
	my ($holder, %more) = @_;
	my $list = join ', ', map { "$_ => $more{$_}" } keys %more;

	return $node->sql("BEGIN; SELECT reply(\$\$idgen_lease_acquire('$holder', $LAYOUT, '1min', $list)\$\$); ROLLBACK");
}

# As a keeper does it.
sub renew
{
	my ($token, $next, %more) = @_;
	return call('idgen_lease_renew',
		token => "token($token)", next_token => "token($next)", ttl => "'1min'", clock => 'now()', %more);
}

sub release
{
	my ($token, $last_ms) = @_;
	return $node->sql("SELECT idgen_lease_release(token($token), snowflake_floor(t($last_ms), $LAYOUT))");
}

sub stored
{
	my ($kind, $columns) = @_;
	return $node->sql("SELECT $columns FROM idgen_leases WHERE kind = '$kind'");
}

sub add_row
{
	my ($kind, $holder, $machine_id, $until, %more) = @_;
	my %row = (
		kind => "'$kind'", holder => "'$holder'", machine_id => $machine_id, valid_until => $until,
		layout => $LAYOUT, valid_from => "t(-$YEAR)", holder_term => 0, layout_term => 0, %more);

	return $node->sql(sprintf 'INSERT INTO idgen_leases (%s) VALUES (%s)', join(', ', keys %row), join ', ', values %row);
}

sub start_empty
{
	at(0);
	return $node->sql('TRUNCATE idgen_catalog.leases, idgen_catalog.claims');
}

# "a" holds machine ID 2 under token 1.
sub start_with_lease
{
	start_empty();
	return pinned('a', 1) eq "2 0 $TTL" || die 'no first lease';
}

sub restore
{
	return $node->sql(
		'CREATE TEMP TABLE backup AS SELECT to_json(l) AS lease FROM idgen_leases l;
		DROP EXTENSION idgen; CREATE EXTENSION idgen;
		INSERT INTO idgen_leases SELECT l.* FROM backup, json_populate_record(NULL::idgen_leases, lease) l');
}

subtest 'a new lease begins where the last one ends' => sub {
	start_with_lease();
	at($TTL - 1);
	is(pinned($_, 2), $HELD, "not for $_ while that is live") for qw(a b);
	at($TTL);
	is(pinned('b', 2, clock => 't(0)'), $HELD, 'nor if no time would be left');
	is(pinned('b', 2, clock => 't(1)'), '2 60000 60001', 'a millisecond will do');
	is(stored(lease => 'ms(expires_at)'), 2 * $TTL, "it expires by the coordinator's clock");
	is(renew(1, 3), $NO_LEASE, 'and the old token is void');
};

subtest 'whole ticks and milliseconds' => sub {
	start_empty();
	is(pinned('a', 1, layout => "'default tick=10'", clock => "t(17) + '900us'", ttl => "'1.0009s'"),
		'2 10 1017', 'a lease begins with the tick of the clock');
	is(release(1, 20), 't', 'a release');

	# Summer time begins in Berlin within this day, which is in a month of 31.
	my $now = 1_806_148_800_000 - $START;
	my $day = $now + 86_400_000;

	start_empty();
	at($now);
	$node->sql("ALTER DATABASE postgres SET timezone = 'Europe/Berlin'");
	for my $ttl ("'1 day'", "'1 mon -29 days'")
	{
		is(pinned('a', 1, ttl => $ttl), "2 $now $day", "$ttl has 24 hours");
		is(renew(@$_, ttl => $ttl), "2 $now $day", 'also in a renewal') for [ 1, 2 ], [ 1, 2 ], [ 2, 1 ];
	}
	$node->sql('ALTER DATABASE postgres RESET timezone');
};

subtest 'a retry gets the same lease' => sub {
	start_with_lease();
	at(10);
	is(acquire('a', 1), '2 0 60010', 'by its token');

	my $first = acquire('app', 'NULL', region => 1);
	is(acquire('app', 'NULL'), $first, 'by its name');
	like(acquire('app', 'NULL', machine_id => 0), qr/^0 /, 'unless it asks for another machine ID');
	$node->sql("SELECT idgen_lease_renew(token) FROM idgen_lease_acquire('app', $LAYOUT, '1min', 1)");
	isnt(acquire('app', 'NULL', region => 1), $first, 'or has shown its token');
	is(stored(lease => 'count(*)'), 4, 'in all');
};

subtest 'a renewal replaces the token, and never shortens' => sub {
	start_with_lease();
	is(renew(1, 2, clock => 't(-5)'), "2 0 $TTL", $_) for 'the first try', 'a retry';
	is(renew(1, 3), $NO_LEASE, 'the old token does not renew');
	is(release(1, 0), 'f', 'or release');

	at(7);
	is(renew(2, 'NULL', ttl => 'NULL', clock => 'NULL'), '2 0 60007', 'without a ttl it is as long as the last');
	at(9);
	is(renew(2, 3, clock => 't(20)'), '2 0 60020', 'the token stays unless there is a next one');
	is(stored(lease => 'ms(renewed_at), ms(expires_at)'), '9|60009', "the coordinator's times");

	acquire('b', 4, machine_id => 5);
	like(renew(3, 4), qr/^5 /, 'a next token that has a lease marks a retry for that one');
	is(stored(lease => 'count(DISTINCT token_hash)'), 2, 'so no two have one token');

	$node->sql('UPDATE idgen_leases SET token_hash = idgen_catalog.hash_token(token(4))');
	renew(4, 5);
	is(stored(lease => 'count(DISTINCT token_hash)'), 2, 'if merged dumps give two one token, one is renewed');
};

subtest 'only a new renewal ends a lease that is for good' => sub {
	start_with_lease();
	is(renew(1, 2, forever => 'true'), '2 0 Infinity', 'the holder leaves');
	is(stored(lease => 'expires_at IS NULL'), 't', 'and does not expire');
	is(renew(1, 2), '2 0 Infinity', 'an old call comes late');
	is(renew(2, 3), "2 0 $TTL", 'the holder is back');
};

subtest 'a release cuts within the lease' => sub {
	for my $case ([ 9, 10 ], [ -9, 0 ], [ $YEAR, $TTL ], [ 'NULL', $TTL ])
	{
		my ($last, $end) = @$case;

		start_with_lease();
		is(release(1, $last) . release(1, 0), 'tf', "once, with a last ID at $last");
		is(stored(lease => 'ms(valid_until), ms(expires_at)'), "$end|0", 'the end');
	}
	start_with_lease();
	is($node->sql('SELECT idgen_lease_release(token(1), 9223372036854775807)'), 't', 'the highest bigint is no error');
};

subtest 'a wrong clock or layout is refused' => sub {
	start_with_lease();
	for my $sign (qw(- +))
	{
		is(pinned('a', 1, clock => "t(${sign}3900001)"), $CLOCK_OFF, 'a lease');
		is(renew(1, 2, clock => "t(${sign}3900001)"), $CLOCK_OFF, 'a renewal');
		like(renew(1, 1, clock => "t(${sign}3900000)"), qr/^2 0 /, 'at the limit');
	}
	like(renew(1, 2, ttl => $_), qr/^22023 invalid value for argument "ttl"/, "a ttl of $_") for "'999ms'", "'25h'";
	is(acquire('b', 2, layout => "'twitter'"), $OTHER_LAYOUT, 'another layout');

	add_row(member => 'c', 0, "'infinity'", layout => "'twitter'", layout_term => 1);
	is(renew(1, 2), $OTHER_LAYOUT, 'a server has made keys here under a newer one');
	$node->sql('TRUNCATE idgen_catalog.claims');
	add_row(lease => 'c', 0, 't(0)', layout => "'twitter'", layout_term => 1);
	is(renew(1, 2), $OTHER_LAYOUT, 'there is a lease under a newer one');
	like(acquire('b', 2, layout => "'twitter'"), qr/^\d+ 0 $TTL/, 'which is the one that counts');
};

subtest 'a forgotten lease is reclaimed, and starts a hold' => sub {
	my @reclaim = (2, held_until => 't(60005)');

	start_with_lease();
	at(10);
	is(pinned('a', @reclaim), $HELD, 'anyone can give a name, and this coordinator has lost nothing');
	restore();
	is(pinned('b', @reclaim), $HELD, 'not by another holder');
	is(pinned('a', @reclaim), '2 60000 60010', 'after a restore');
	at(10 + $TTL - 1);
	is(acquire('c', 3), $ON_HOLD, 'for the length of a lease');
	like(acquire('d', 4, machine_id => 5, held_until => 't(70000)'), qr/^5 /, 'others reclaim meanwhile');
	at(10 + $TTL);
	like(acquire('c', 3), qr/^\d 60010 /, 'and no longer');
};

subtest 'an old backup starts a hold, and a failover does not' => sub {
	start_with_lease();
	restore();
	at($TTL - 1);
	is(pinned('b', 2), $HELD, 'the first call comes while a lease is live');
	at($TTL);
	is(pinned('b', 2), '2 60000 120000', 'so there is no hold');

	start_with_lease();
	restore();
	at($TTL);
	is(acquire('b', 2), $ON_HOLD, 'the first call comes later');
	at(2 * $TTL - 1);
	is(acquire('b', 2), $ON_HOLD, 'a refusal does not move the hold');
	is(renew(1, 3), '2 0 179999', 'the old holder comes back');
	is(stored(hold => 'ms(expires_at)'), 2 * $TTL, 'and the hold goes on');

	start_with_lease();
	restore();
	at($YEAR);
	is(acquire('b', 2), $ON_HOLD, 'the first call finds a clock that has leapt');
	at($TTL);
	is(acquire('b', 2), $ON_HOLD, 'the hold begins anew when that comes back');
	at(2 * $TTL);
	is(pinned('b', 2), '2 120000 180000', 'and ends though every call was refused');
};

subtest 'a release leaves no trace of a wrong clock' => sub {
	start_with_lease();
	restore();
	at($YEAR);
	release(1, 0);
	at(1);
	is(pinned('b', 2), '2 1 60001', 'the machine ID is free');
};

subtest 'of several leases on a machine ID, the one that ends last counts' => sub {
	start_with_lease();
	add_row(lease => 'later', 2, 't(60001)', token_hash => 'idgen_catalog.hash_token(token(2))');
	add_row(lease => 'earlier', 2, 't(60000)', token_hash => 'idgen_catalog.hash_token(token(1))');
	is(renew(1, 3), $NO_LEASE, 'not the others');
	like(renew(2, 3), qr/^2 -\d+ 60001$/, 'but that one');
};

subtest 'servers that make keys here' => sub {
	my ($self, $moved, $rebuilt, $other) =
	  map { join '-', map { $_ x 16 } split // } qw(123 425 673 89a);

	start_empty();
	add_row(embedded => $self, 2, "'infinity'");
	is(picked($other, machine_id => 2), $HELD, 'an embedded one holds its machine ID');
	is(picked($_, machine_id => 2), "2 0 $TTL", 'but not against itself or its successor') for $self, $moved, $rebuilt;

	my @only = (region => 0, avoid => "'{0,1,3}'");
	is(picked($self, @only), "2 0 $TTL", 'it can be picked for itself');
	is(picked($moved, @only), '55006 region 0 is full', 'and for nobody else');

	add_row(member => $moved, 2, "'infinity'", displaces => "'$self'", holder_term => 1);
	is(picked($other, @only), "2 0 $TTL", 'a member holds nothing, and nor does the server that it displaced');

	add_row(embedded => $rebuilt, 2, 't(5)');
	add_row(lease => 'c', 2, 't(0)');
	is(picked($other, @$_), "2 5 $TTL", 'a claim that has ended is a floor') for \@only, [ machine_id => 2 ];
};

subtest 'its own comes first, then an unused one, then the idlest' => sub {
	start_empty();
	add_row(lease => 'a', 6, 't(1)', expires_at => 't(0)');
	add_row(lease => 'b', 4, 't(-9)');
	is(picked('a', region => 1), "6 1 $TTL", 'its own, even if its IDs there are ahead of its clock');
	is(picked('d', region => 1), "5 0 $TTL", 'an unused one');
	add_row(lease => 'c', 5, 't(-8)');
	is(picked('d', region => 1), "4 0 $TTL", 'the idlest');
	is(picked('d', region => 1, avoid => "'{{5,0},{4,4}}'"), "6 1 $TTL", 'that is not to be avoided');
	at(-1);
	is(picked('d', region => 1, avoid => "'{5,4}'"), '55006 region 1 is full', 'and has expired');
};

subtest 'every unused machine ID can be picked but the highest' => sub {
	start_with_lease();
	is( $node->sql(
			"CREATE TEMP TABLE picks (id integer);
			DO \$\$ BEGIN
				FOR i IN 1..300 LOOP
					INSERT INTO picks SELECT machine_id FROM idgen_lease_acquire('b', $LAYOUT, '1min', avoid => '{3}');
					DELETE FROM idgen_leases WHERE holder = 'b';
				END LOOP;
			END \$\$;
			SELECT array_agg(DISTINCT id) FROM picks"),
		'{0,1,4,5,6}', 'in 300 picks');

	start_empty();
	like(acquire('a', 1, layout => "'default machine=31 region=1 time=31 sequence=0 tick=1000'", region => 1),
		qr/^\d{10} 0 $TTL$/, 'also in the widest field');
};

subtest 'a full table reuses before it grows' => sub {
	my @wide = (layout => "'default machine=12 sequence=10'");

	start_empty();
	$node->sql("INSERT INTO idgen_leases (machine_id, holder, layout, valid_from, valid_until, layout_term, kind)
		SELECT n, 'b', $wide[1], t(-9999), t(-n), 0, 'lease' FROM generate_series(1, 1023) n");
	acquire('a', 1, @wide);
	is(stored(lease => 'count(*)'), 1024, 'up to 1,024 rows it grows');
	is(acquire('a', 2, @wide), "1023 0 $TTL", 'then the idlest is taken');
	acquire('a', 3, @wide, clock => 't(-1023)');
	is(stored(lease => 'count(*)'), 1025, 'unless the holder would have to wait for it');
};

$node->clock->correct;

done_testing();
