# A database's owner can write anything into its catalog. That can refuse IDs
# there, and does not disturb the server's other databases.
use strict;
use warnings;

use Scenario;
use Test::More;

my $HOUR = 3600;
my $ONE = 'SELECT snowflake_next()';
my $HELD = qr/held by another/;

# Rows for the machine IDs that a query gives, with these columns changed.
sub claims_on
{
	my ($machine_ids, %changed) = @_;
	my %columns = (
		holder => 'gen_random_uuid()', layout => 'layout', valid_from => 'now()', valid_until => "'infinity'",
		holder_term => 0, layout_term => 0, kind => "'embedded'", %changed);

	return sprintf 'INSERT INTO idgen_leases (machine_id, %s) SELECT id, %s FROM idgen_status, (%s) ids (id)',
	  join(', ', keys %columns), join(', ', values %columns), $machine_ids;
}

sub set_horizon
{
	my ($counter, $ahead) = @_;
	return "SELECT setval('idgen_catalog.${counter}_horizon',
		(extract(epoch FROM now() + '$ahead') * 1000)::bigint << 16);";
}

sub name_holder
{
	my ($machine_id) = @_;
	return "SELECT setval('idgen_catalog.last_holder', $machine_id\::bigint << 32 | 305419896);";
}

sub server_with_tenant
{
	my $node = server('main', @_);

	$node->create_tenant('tenant');
	$node->draw;
	return $node;
}

sub is_on_time
{
	my ($node, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(
		$node->sql(
			"SELECT greatest(snowflake_time(snowflake_next()), uuid_v7_time(uuid_v7_next()), hlc_time(hlc_next()))
				< clock_timestamp() + '1 min'"),
		't', "$name: the other databases' values are on time");
}

scenario 'claims on the machine ID in use, again and again' => sub {
	my $node = server_with_tenant();
	my $load = load($node);
	my %machine_ids = ($node->next_machine_id => 1);

	for (1 .. 4)
	{
		$node->as_owner('tenant', claims_on('SELECT ' . $node->next_machine_id));
		$node->messages_of($ONE, 'tenant');
		$load->wait_for_ids;
		$machine_ids{ $node->next_machine_id } = 1;
	}
	is(scalar keys %machine_ids, pinned() ? 1 : 2, 'an automatic server moves once, and a pinned one never');
	is($load->stop, '', 'the other databases go on');

	$node->restart;
	my $refusal = $node->refuses('55000', $HELD, 'that database, also after a restart', 'tenant');
	ok($machine_ids{ $node->next_machine_id }, 'where the server stays');
	$refusal->call(pinned() ? 'idgen_take_over' : 'idgen_switch_machine_id');
	ok($node->draw(undef, 'tenant'), 'a superuser can let it go on');
};

my %FORGERIES = (
	'claims on all machine IDs' => claims_on('SELECT generate_series(0, 1023)'),
	'thousands of claims on one' => claims_on('SELECT machine_id FROM idgen_status, generate_series(1, 3000)'),
	'claims that end in the far future' =>
	  claims_on('SELECT generate_series(0, 1023)', valid_until => "'2094-01-01'"),
	'leases on all machine IDs' =>
	  claims_on('SELECT generate_series(0, 1023)', kind => "'lease'", valid_until => "now() + '1 day'"),
	"claims in the server's own name" =>
	  claims_on('SELECT generate_series(0, 1023)', holder => 'holder', holder_term => 2147483647),
	'claims that displace the server' =>
	  claims_on('SELECT generate_series(0, 1023)', displaces => 'holder', holder_term => 2147483647),
	'another layout' => claims_on('SELECT 5', layout => "'twitter'", layout_term => 9),
	'horizons hours ahead' => join('', map { set_horizon($_, '23 h') } qw(snowflake uuid hybrid)),
	'a horizon of the machine ID in use, at the end of the layout' => set_horizon('snowflake', '67 years')
	  . name_holder('(SELECT machine_id FROM idgen_status)'),
	'a record that has yet to begin' => set_horizon('snowflake', '1 year')
	  . "SELECT setval('idgen_catalog.created_at', 4000000000000)");

scenario 'forged rows and records' => sub {
	my $node = server_with_tenant();
	my $load = load($node);

	for my $name (sort keys %FORGERIES)
	{
		$node->as_owner('tenant', 'DROP EXTENSION idgen; CREATE EXTENSION idgen');
		$node->as_owner('tenant', $FORGERIES{$name});
		$node->messages_of("SELECT $_()", 'tenant') for qw(snowflake_next uuid_v7_next hlc_next);
		$load->wait_for_ids;
		is_on_time($node, $name);
		cmp_ok(-s $node->state_file, '<', 4000, "$name: the state file stays small");
	}
	is($load->stop, '', 'the other databases have met no error');
	return if !pinned();

	$node->configure(machine_id => 2);
	is($node->next_machine_id, 2, 'and a new pin is free');
};

scenario 'too many rows' => sub {
	my $node = server_with_tenant();

	$node->as_owner('tenant', claims_on('SELECT generate_series(1, 100001)') =~ s/idgen_leases/idgen_catalog.claims/r);
	$node->refuses('54000', qr/too many rows/, 'that database', 'tenant');
	ok($node->draw, 'the others go on');
};

automatic_scenario 'a member of pg_write_all_data' => sub {
	my $node = server_with_tenant();

	$node->sql('CREATE ROLE loader IN ROLE pg_write_all_data; SET ROLE loader;' . set_horizon('snowflake', '23 h'));
	is_on_time($node, "a horizon in a superuser's database");
};

automatic_scenario 'rows cannot steer the pick' => sub {
	my $node = server_with_tenant();
	my $steered = 0;

	# A pick that had to avoid them all would take 77 each time, and this one does once in 128.
	$node->as_owner('tenant', claims_on('SELECT generate_series(0, 1022) EXCEPT SELECT 77'));
	for (1 .. 5)
	{
		$node->stop;
		unlink $node->state_file or die "unlink: $!";
		$node->start;
		$node->as_owner('tenant', 'DELETE FROM idgen_leases WHERE machine_id = 77');
		$steered += $node->next_machine_id('tenant') == 77;
	}
	cmp_ok($steered, '<', 5, 'it takes other machine IDs than the one that they leave');
};

# What idgen has written counts in full, whoever owns the database.
scenario 'a promotion with the clock behind' => sub {
	my $primary = server('primary');
	my $shop = $primary->create_tenant('shop');
	my $standby = $primary->copy('standby', has_streaming => 1, fake_clock => 1);
	my $machine_id = $primary->next_machine_id($shop);
	my $last = $primary->next_id($shop);

	$primary->sql('CREATE TABLE flushed ()');
	$primary->wait_for_catchup($standby);
	$standby->clock->step(-$HOUR);
	$standby->promote;
	give_own_machine_id($standby, 2, $shop);
	cmp_ok($standby->draw(undef, $shop), '>', $last, 'IDs go on above those of the primary');
	isnt($standby->next_machine_id, $machine_id, 'on another machine ID');
	is($standby->status('free_machine_ids'), 1021, 'and all databases know of both') if !pinned();
};

automatic_scenario 'a promotion with a forged record' => sub {
	my $primary = server('primary', conf => 'idgen.machine_id = 1');
	my $tenant = $primary->create_tenant('tenant');
	my $standby = $primary->copy('standby', has_streaming => 1);

	$standby->configure(machine_id => 2);
	$primary->as_owner($tenant, name_holder(2) . claims_on('SELECT 2'));
	$primary->wait_for_catchup($standby);
	$standby->promote;
	$standby->refuses('55000', $HELD, 'that database', $tenant);
	is($standby->machine_id_of($standby->draw), 2, 'the others go on');
};

# The restore is honest here, and its horizon is what keeps the IDs apart.
automatic_scenario "a take-over after an owner's restore, with the clock behind" => sub {
	my ($old, $new) = map { server($_, conf => 'idgen.machine_id = 1', fake_clock => 1, unrelated => $_ eq 'new') } qw(old new);
	my $shop = $old->create_tenant('shop');

	$old->clock->step($HOUR);
	$old->draw(undef, $shop);
	my $last = $old->next_id($shop);
	my ($dump) = PostgreSQL::Test::Utils::run_command([ 'pg_dump', $old->owner_connstr($shop) ]);

	$new->as_owner($new->create_tenant($_, empty => 1), $dump) for qw(shop twin);
	$new->as_owner('twin', set_horizon('snowflake', '2 h'));
	$new->refuses('55000', $HELD, 'before it', $shop)->call('idgen_take_over');
	cmp_ok($new->draw(undef, $shop), '>', $last, 'IDs go on above the old ones');

	my $refusal = $new->refuses('55006', qr/has later IDs of machine ID 1/, 'a database that had got further', 'twin');
	$refusal->call('idgen_take_over');
	ok($new->draw(undef, 'twin'), 'it goes on after a take-over of its own');
};

done_testing();
