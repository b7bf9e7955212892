# An ordinary user, who owns the database, cannot disturb the server's IDs.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my %SETTINGS = (
	machine_id => 9,
	region => 3,
	layout => 'twitter',
	max_clock_lead => '1h',
	on_clock_behind => 'refuse',
	sequence_start => 'zero');

sub server_with_user
{
	my (%options) = @_;
	my $node = server('main', %options);

	$node->sql('CREATE ROLE app LOGIN; ALTER DATABASE postgres OWNER TO app');
	return $node;
}

sub as_user
{
	my ($body) = @_;
	local $ENV{PGUSER} = 'app';
	return $body->();
}

sub user_meets
{
	my ($node, $sqlstate, $sql) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return like(as_user(sub { $node->messages_of($sql) }),
		qr/ERROR:  $sqlstate/, "$sqlstate for $sql");
}

# What the settings and the administration functions decide.
sub fingerprint
{
	my ($node) = @_;

	return $node->machine_id_of($node->draw) . '|'
	  . $node->status('layout, holder, free_machine_ids');
}

scenario 'SET and ALTER ROLE' => sub {
	my $node = server_with_user();
	my $before = fingerprint($node);
	my $machine_id = $node->next_machine_id;

	for my $name (sort keys %SETTINGS)
	{
		my $assignment = "idgen.$name = '$SETTINGS{$name}'";

		# Until the library is loaded, the server takes any value.
		my $id = as_user(sub { $node->draw("SET $assignment; $IdgenNode::BURST") });
		is($node->machine_id_of($id), $machine_id, "SET $name has no effect");

		user_meets($node, '55P02', "SELECT snowflake_next(); SET $assignment");
		for my $alter ('ALTER ROLE app', 'ALTER DATABASE postgres')
		{
			user_meets($node, '42501', "$alter SET $assignment");
			user_meets($node, '55P02',
				"SELECT snowflake_next(); $alter SET $assignment");
		}
		user_meets($node, '42501', "ALTER SYSTEM SET $assignment");
	}

	$node->sql("ALTER ROLE app SET idgen.$_ = '$SETTINGS{$_}'")
	  for keys %SETTINGS;
	$node->reload_and_wait;
	is($node->machine_id_of(as_user(sub { $node->draw })),
		$machine_id, "nor does a superuser's ALTER ROLE");
	is(fingerprint($node), $before, 'the server is as it was');
};

scenario 'PGOPTIONS' => sub {
	my $node = server_with_user();
	my $options = join ' ', map { "-c idgen.$_=$SETTINGS{$_}" } keys %SETTINGS;
	my $with_options = sub {
		my ($body) = @_;
		local $ENV{PGOPTIONS} = $options;
		return as_user($body);
	};

	$with_options->(
		sub {
			$node->refuses('55000', qr/cannot tell the server's value/,
				'the first session')->advises(qr/remove it from PGOPTIONS/);
		});
	my $before = fingerprint($node);

	$node->reload_and_wait;
	is($node->machine_id_of($with_options->(sub { $node->draw })),
		$node->next_machine_id, "a later one gets the server's values");
	is(fingerprint($node), $before, 'the server is as it was');

	$node->append_conf('postgresql.conf', 'shared_preload_libraries = idgen');
	$node->restart;
	like(
		$with_options->(sub { $node->try_sql('SELECT snowflake_next()') }),
		qr/FATAL: .* cannot be changed now/,
		'with preloading, it cannot log in');
};

scenario 'writing idgen_leases and calling the administration functions' => sub {
	my $node = server_with_user();
	my $before = fingerprint($node);
	my @writes = (
		'INSERT INTO idgen_leases SELECT * FROM idgen_leases',
		'UPDATE idgen_leases SET machine_id = 9',
		'DELETE FROM idgen_leases',
		"COPY idgen_leases FROM STDIN;\n\\.");

	$node->sql('DROP EXTENSION idgen');
	as_user(sub { $node->sql('CREATE EXTENSION idgen') });
	user_meets($node, '42501', $_)
	  for 'ALTER VIEW idgen_leases RENAME TO mine', 'ALTER FUNCTION snowflake_next() RENAME TO mine',
	  'ALTER SEQUENCE idgen_catalog.lamport_horizon RENAME TO mine', 'CREATE TABLE idgen_catalog.mine ()',
	  'ALTER EXTENSION idgen DROP SCHEMA idgen_catalog', 'ALTER TABLE idgen_catalog.claims ADD CHECK (true)',
	  'ALTER FUNCTION idgen_lease_hold SECURITY INVOKER', "SELECT idgen_catalog.take_lock('layout', 0, true)",
	  (map { "CREATE TRIGGER mine BEFORE UPDATE ON $_ EXECUTE FUNCTION suppress_redundant_updates_trigger()" }
		qw(idgen_leases idgen_catalog.claims idgen_catalog.leases)),
	  map { "SELECT idgen_$_" } qw{take_over() take_over(9) switch_machine_id() accept_layout()};

	# From here on it is not the owner.
	$node->draw;
	$node->sql('ALTER DATABASE postgres OWNER TO CURRENT_USER');
	user_meets($node, '42501', $_) for @writes, 'TRUNCATE idgen_catalog.claims', 'BEGIN; LOCK idgen_catalog.claims';

	$node->sql('GRANT ALL ON ALL TABLES IN SCHEMA public TO app');
	as_user(
		sub {
			$node->fails($_, '42501', qr/permission denied to change/,
				"after GRANT ALL, $_" =~ s/;.*//sr)
			  for @writes;
		});
	is($node->sql('SELECT count(*) FROM idgen_leases'), 1, 'the row stands');
	is(fingerprint($node), $before, 'the server is as it was');
};

scenario 'search_path and pg_temp' => sub {
	my $original = server_with_user(conf => "idgen.layout = 'default machine=2'");
	my $machine_id = $original->next_machine_id;

	# An empty table would hide the original from a copy that has no state file.
	my $copy = $original->copy('copy');
	unlink $copy->state_file or die "unlink: $!";
	as_user(
		sub {
			$copy->sql(
				'CREATE SCHEMA mine;
				 CREATE TABLE mine.claims (LIKE idgen_catalog.claims)');
		});
	my $decoys = 'CREATE TEMP TABLE claims (LIKE idgen_catalog.claims);
		SET search_path = pg_temp, mine, public, pg_catalog;';

	as_user(
		sub {
			$copy->fails("$decoys $IdgenNode::BURST",
				'55000', qr/held by another/, 'behind decoys');
		})->pin(2)
	  if pinned();
	isnt(
		$copy->machine_id_of(
			as_user(sub { $copy->draw("$decoys $IdgenNode::BURST") })),
		$machine_id,
		'the real table is read');
	is($copy->status('free_machine_ids'), 1, 'and not by luck') if !pinned();
	is( $copy->sql(
			'SELECT count(*), (SELECT count(*) FROM mine.claims)
			 FROM public.idgen_leases'),
		'2|0',
		'and written');
	draw_side_by_side($original, $copy);
};

scenario "a user's objects in the extension's schema" => sub {
	my $node = server_with_user();
	my @names = split ' ', $node->sql(
		"SELECT DISTINCT proname FROM pg_proc WHERE probin = '\$libdir/idgen'");

	$node->sql('DROP EXTENSION idgen');
	as_user(
		sub {
			$node->sql(
				join '', map { "CREATE FUNCTION $_(point) RETURNS int RETURN 0;" }
				  @names);
			$node->sql('CREATE TABLE idgen_leases ()');
		});
	like(
		$node->messages_of('CREATE EXTENSION idgen'),
		qr/ERROR:  42P07/,
		'a table of the same name is not adopted');

	$node->sql('DROP TABLE idgen_leases');
	is(as_user(sub { $node->messages_of('CREATE EXTENSION idgen') }),
		'', 'functions of the same names do not get in the way');
	ok(as_user(sub { $node->draw }), 'IDs flow');
};

# The script runs as a superuser, with the user's schema on its search_path.
automatic_scenario "a user's objects that are closer matches than the server's" => sub {
	my $node = server_with_user();

	$node->sql('DROP EXTENSION idgen; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app');
	as_user(sub { $node->sql(slurp_file('test/lib/decoys.sql')) });
	is(as_user(sub { $node->messages_of('CREATE EXTENSION idgen') }), '', 'the script calls none of them');
	is( $node->sql(
			"SET search_path = pg_catalog;
			 SELECT count(*) FROM pg_depend WHERE deptype = 'n' AND refobjid IN (
				SELECT oid FROM pg_proc WHERE proowner = 'app'::regrole UNION ALL
				SELECT oid FROM pg_operator WHERE oprowner = 'app'::regrole)
				AND objid NOT IN (SELECT oid FROM pg_operator WHERE oprowner = 'app'::regrole)"),
		0, 'nor does it build on any');
	is( $node->messages_of(
			"SELECT snowflake_next(); TABLE idgen_status; UPDATE idgen_leases SET label = 'mine';
			 SELECT idgen_lease_release(token) FROM idgen_lease_renew(
				(SELECT token FROM idgen_lease_acquire('web', 'default', '1 min')));
			 DELETE FROM idgen_leases; ALTER TABLE idgen_catalog.claims DISABLE TRIGGER ALL"),
		'', "nor do idgen's functions, when a superuser calls them");
	ok($node->draw, 'IDs flow');
};

automatic_scenario 'default privileges' => sub {
	my $node = server('main');

	$node->sql(
		'CREATE ROLE app LOGIN; DROP EXTENSION idgen;
		 ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app, PUBLIC;
		 ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app, PUBLIC;
		 ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app;
		 CREATE EXTENSION idgen');
	user_meets($node, '42501', $_)
	  for "SELECT setval('idgen_catalog.snowflake_horizon', hlc_next())", "SELECT nextval('idgen_catalog.last_holder')",
	  'DELETE FROM idgen_catalog.claims', 'BEGIN; LOCK idgen_catalog.leases', 'CREATE TABLE idgen_catalog.mine ()';
	ok(as_user(sub { $node->draw }), 'the record is still kept for that user');
	cmp_ok(as_user(sub { $node->sql('SELECT last_value FROM idgen_catalog.snowflake_horizon') }),
		'>', 0, 'who can read it');
};

done_testing();
