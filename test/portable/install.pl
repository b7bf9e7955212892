# Installing, running the file again, idgen_configure(), and what other roles can do.
use strict;
use warnings;

use Files;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $INSTALL = "\\i $Portable::FILE\n";

automatic_scenario 'in a schema of its choice, and again' => sub {
	my $node = portable_server('main', empty => 1);
	my $empty = $node->dump_text;

	$node->sql("BEGIN; $INSTALL ROLLBACK");
	is($node->dump_text, $empty, 'a rollback leaves nothing');
	$node->fails("SET search_path = ''; $INSTALL", '3F000', qr/no schema/, 'no schema');
	$node->fails("BEGIN; CREATE FUNCTION snowflake_next() RETURNS bigint RETURN 1; $INSTALL",
		'42723', qr/\A[^\n]*already exists(?:.*\n){0,8}.*\z/, "a function of the user's, in a short message");

	is( $node->sql(
			qq{CREATE SCHEMA "ID gen"; SET search_path = "ID gen", public; BEGIN; $INSTALL
			SELECT current_setting('search_path'), current_setting('check_function_bodies'); COMMIT}),
		'"ID gen", public|on', "it leaves the transaction's settings as they were");
	$node->sql(
		q{SELECT "ID gen".idgen_configure('js53', 7);
		CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT "ID gen".snowflake_next('js53'));
		CREATE VIEW fields AS SELECT d.* FROM orders, "ID gen".snowflake_decode(id) d, "ID gen".idgen_status, "ID gen".idgen_leases;
		REVOKE ALL ON "ID gen".idgen_leases FROM PUBLIC;
		CREATE ROLE keeper; GRANT EXECUTE ON FUNCTION "ID gen".idgen_lease_release TO keeper});

	my $load = load($node, sql => [
		'INSERT INTO orders DEFAULT VALUES RETURNING id', q{SELECT WHERE "ID gen".snowflake_at(now() - interval '1 h') < 0} ]);
	my $before = $node->dump_text('postgres', '--schema-only');
	my $holder = $node->sql('SELECT holder FROM "ID gen".idgen_status');
	my $again = $node->background_psql('postgres');

	$load->wait_for_ids(20);
	$again->query_safe("BEGIN; SET LOCAL DateStyle = German; $INSTALL");
	$load->wait_for_ids(50);
	$again->query_safe('COMMIT');
	$again->quit;
	$load->wait_for_ids(20);
	is($load->stop, '', 'IDs flow while it runs again, before its commit too');
	is($node->dump_text('postgres', '--schema-only'), $before, 'that changes no object, grant or setting');
	is($node->sql('SELECT holder FROM "ID gen".idgen_status'), $holder, 'and does not disturb the generator');

	my $later = $node->basedir . '/later.sql';
	replace_file($later, slurp_file($Portable::FILE) =~ s/'${\ $node->sql('SELECT idgen_catalog.version()')}'/'99.0.0'/gr);
	$node->as_superuser("\\i $later");
	is($node->sql("SELECT DISTINCT proowner::regrole FROM pg_proc WHERE oid >= 16384"), 'app', 'another role leaves the owner');
	is($node->sql('SELECT machine_id, holder FROM "ID gen".idgen_status'), "7|$holder", 'a later version keeps the state');
	$node->fails($INSTALL, '55000', qr/later version/, 'an earlier version');
};

# pg_tle runs the text as the script of an extension that needs no superuser.
automatic_scenario 'as an extension' => sub {
	my $node = portable_server('main', empty => 1);
	my $folder = $node->config_data('--sharedir') . '/extension';

	replace_file("$folder/idgen_portable.control", "default_version = '1'\nsuperuser = false\n");
	replace_file("$folder/idgen_portable--$_.sql", slurp_file($Portable::FILE)) for '1', '1--2';

	$node->sql('CREATE DATABASE restored');
	my $empty = $node->dump_text;
	$node->sql("CREATE EXTENSION idgen_portable; SELECT idgen_configure('default tick=1min', region => 2)");
	my $id = $node->next_id;
	$node->sql("ALTER EXTENSION idgen_portable UPDATE TO '2'");
	is($node->next_machine_id, $node->machine_id_of($id), 'an update keeps the state');

	$id = $node->next_id;
	$node->restore_dump_of($node, 'restored');
	is($node->status('layout', 'restored'), $node->status('layout'), 'a dump has the layout');
	cmp_ok($node->next_id('restored'), '>', $id, 'the horizon');
	is($node->status('machine_id / 32, previous_machine_id', 'restored'), '2|' . $node->machine_id_of($id),
		'the region, and the machine ID to avoid');

	$node->sql('DROP EXTENSION idgen_portable');
	is($node->dump_text, $empty, 'DROP EXTENSION removes all');
};

automatic_scenario 'the settings' => sub {
	my $node = portable_server('main');
	my $session = $node->background_psql('postgres');
	my $next = sub { ($node->note_ids(scalar $session->query_safe('EXECUTE next')))[0] };

	$node->fails("SELECT idgen_configure('mastodon')", '22023', qr/no machine bits/, 'a layout with no machine bits');
	$node->fails("SELECT idgen_configure($_)", '22023', qr/does not fit/, $_)
	  for 'machine_id => 1024', 'machine_id => -2', 'region => 32', "'js53', 16";
	$node->fails("SELECT snowflake_next('js53')", '55000', qr/differs/, 'a default that names another layout')
	  ->advises(qr/idgen_configure\(layout => 'js53'\)/);

	$node->sql("SELECT idgen_configure('twitter', 5); SELECT idgen_configure('default')");
	$session->query_safe("SET plan_cache_mode = force_generic_plan; PREPARE next AS SELECT snowflake_next('default')");
	is($node->machine_id_of($next->()), 5, 'before the first ID the layout is free, and a pin stays');

	$node->sql('BEGIN; SELECT idgen_configure(machine_id => 6); SELECT snowflake_next(); ROLLBACK');
	is($node->machine_id_of($next->()), 5, 'a rollback undoes a change');

	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	$node->sql('SELECT idgen_configure(machine_id => -1, region => 4)');
	is(int($node->machine_id_of($next->()) / 32), 4, 'a change reaches old plans and old snapshots');
	is($node->sql("SET lock_timeout = '1s'; SELECT idgen_configure('default', -1, 4)"), '',
		'a call that changes nothing waits for no transaction');
	$session->query_safe('COMMIT');

	$node->fails("SELECT idgen_configure('twitter')", '55000', qr/earlier IDs/, 'another layout after the first ID')
	  ->advises(qr/idgen_accept_layout/);
	is($node->messages_of("SELECT idgen_accept_layout('twitter')"), '', 'consent, to a layout with higher IDs');
	is($node->sql("SELECT abs(extract(epoch FROM now() - snowflake_time(${\ $next->()}, 'twitter'))) < 600"),
		't', 'a default that names the old one gives IDs in the new');
	like($node->messages_of("SELECT idgen_accept_layout('js53 region=3')"), qr/WARNING.*start below/, 'lower IDs');
	$session->quit;
};

automatic_scenario 'a restore of the data alone' => sub {
	my $node = portable_server('main');
	$node->sql('CREATE DATABASE restored TEMPLATE postgres', 'template1');
	$node->sql("SELECT idgen_configure('twitter')");
	my $id = $node->next_id;

	$node->as_superuser($node->dump_text('postgres', qw(--data-only --disable-triggers)), 'restored');
	$node->refuses('55000', qr/not in force/, 'with triggers off', 'restored')->advises(qr/idgen_configure\(\)/);
	cmp_ok($node->draw('SELECT idgen_configure(); SELECT snowflake_next()', 'restored'), '>', $id, 'then IDs go on');
};

automatic_scenario 'an ordinary role' => sub {
	my $node = portable_server('main', empty => 1);

	# Supabase has such defaults for its API's roles.
	$node->sql(
		'CREATE ROLE anon; GRANT anon TO app; CREATE SCHEMA decoys AUTHORIZATION anon;'
		  . join('', map { "ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO anon;" } qw(TABLES SEQUENCES FUNCTIONS SCHEMAS))
		  . $INSTALL);
	$node->sql("SELECT idgen_configure('default sequence=4')");

	my @sequences = split ' ',
	  $node->sql("SELECT oid::regclass FROM pg_class WHERE relkind = 'S' AND relnamespace = 'idgen_catalog'::regnamespace");
	my @attempts = (
		(map { "SELECT setval('$_', " . (/open_tick/ ? -1 : 1) . ')' } @sequences),
		(map { "SELECT nextval('$_')" } grep { !/open_tick/ } @sequences),
		'SELECT idgen_configure(machine_id => 1)',
		"SELECT idgen_catalog.configure(NULL, 1, NULL, true)",
		'SELECT idgen_catalog.take_machine_id()',
		"INSERT INTO idgen_catalog.settings VALUES ('js53', NULL, NULL, NULL, '{}')",
		'CREATE TABLE idgen_catalog.mine ()',
		"SELECT idgen_lease_hold('1 day')",
		'DO $$ BEGIN LOCK idgen_catalog.generator_lock IN SHARE UPDATE EXCLUSIVE MODE; END $$');
	my $errors = $node->messages_of(join ";\n", '\set ON_ERROR_STOP off' . "\nSET ROLE anon", @attempts);
	is(scalar(() = $errors =~ /ERROR:  42501/g), scalar @attempts, 'can change and lock nothing') or diag $errors;

	my $load = load($node,
		sql => [ 'SELECT snowflake_batch(20)', "SET ROLE anon \\; SELECT FROM generate_series(1, 5000) WHERE nextval('idgen_catalog.open_tick') > 0" ],
		clients => 3);
	$load->wait_for_ids(30);
	is($load->stop, '', 'its own calls of nextval() only use up ticks');
	cmp_ok($node->status('extract(epoch FROM ahead_by)'), '<=', 0.002, 'and none that is yet to come');

	$node->restart;
	ok( $node->draw(
			"SET ROLE anon; SET search_path = decoys; \\i test/lib/decoys.sql
			CREATE TEMP TABLE text (); CREATE TEMP TABLE pg_database (); SET search_path = pg_temp, decoys, pg_catalog;
			SET DateStyle = German; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kathmandu';
			SELECT public.snowflake_after(public.snowflake_batch(50)); SELECT public.snowflake_next('default sequence=4');
			SELECT last_id FROM public.idgen_status WHERE false"),
		'it draws IDs under any search_path');
};

automatic_scenario 'the interface' => sub {
	my ($extension, $portable) = (server('extension'), portable_server('portable'));
	my $list = "SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile
		FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND oid NOT IN (SELECT oprcode FROM pg_operator)
		ORDER BY 1, 2";
	my %in_extension = map { $_ => 1 } split /\n/, $extension->sql($list);
	my @functions = split /\n/, $portable->sql($list);

	# snowflake_decode() has its columns in a named type.
	is(join(' ', map { /^(\w+)/ } grep { !$in_extension{$_} } @functions),
		'idgen_accept_layout idgen_configure idgen_remove snowflake_decode snowflake_decode snowflake_layout',
		"each other function has the extension's arguments, result and volatility");

	my $page = slurp_file('docs/managed.md');
	my %has = map { /^(\w+)/ ? ($1 => 1) : () } @functions;
	my @absent = grep { !$has{$_} } slurp_file('docs/reference.md') =~ /^\| `(\w+)\(/mg;
	my @patterns = map { s/\*/\\w*/r } $page =~ /`([\w*]+)/g;
	is(join(' ', grep { my $name = $_; !grep { $name =~ /^$_$/ } @patterns } @absent), '', 'the manual names all that it lacks');

	is( $portable->sql(
			"SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE oid >= 16384 AND (obj_description(oid) IS NULL
				OR prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('sql', 'plpgsql')))"),
		'', 'all of it is SQL or PL/pgSQL, and has a comment');
	$portable->draw;
};

done_testing();
