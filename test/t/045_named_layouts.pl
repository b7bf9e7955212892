# snowflake_next(layout): a table whose default names its layout, on the way to
# other servers and through a change of the layout.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $EPOCH_2015 = "idgen.layout = 'epoch=2015-01-01'\n";
my $MISMATCH = qr/differs from the layout given to snowflake_next/;
my $IN_ORDERS = qr/$MISMATCH.*column id of table (?:public\.)?orders names "epoch=2015-01-01 /s;
my $INSERT = 'INSERT INTO orders DEFAULT VALUES RETURNING id';
my $UNUSUAL = "message !~ 'JavaScript|ACCESS EXCLUSIVE'";
my $ADOPT = "SELECT message FROM idgen_adopt('orders', 'id') WHERE $UNUSUAL";
my $READ = "SELECT bool_and(snowflake_time(id) BETWEEN at - interval '1 min' AND at + interval '1 min')
	FROM orders WHERE id > 100";

sub with_orders
{
	my ($name) = @_;
	my $node = server($name, conf => $EPOCH_2015);

	$node->sql(
		"CREATE TABLE orders (id serial PRIMARY KEY, at timestamptz DEFAULT now());
		 INSERT INTO orders DEFAULT VALUES; $ADOPT");
	$node->draw('INSERT INTO orders SELECT FROM generate_series(1, 20) RETURNING id');
	return $node;
}

sub dump_of
{
	my ($node, @options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', @options, $node->connstr('postgres') ]);

	die $errors if $errors;
	return $dump;
}

sub copy_table
{
	my ($from, $to) = @_;
	return $to->sql(dump_of($from, '--data-only', '--table=orders'));
}

sub subscribe
{
	my ($from, $to) = @_;
	my $source = $from->connstr . ' dbname=postgres';

	$from->sql('CREATE PUBLICATION orders FOR TABLE orders');
	$to->sql("CREATE SUBSCRIPTION orders CONNECTION '$source' PUBLICATION orders");
	return $to->wait_for_sql("SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel");
}

sub default_of
{
	my ($node, $table) = @_;
	return $node->sql(
		"SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = '$table'::regclass AND adnum = 1");
}

for ([ 'a data dump' => \&copy_table ], [ 'a subscription' => \&subscribe ])
{
	my ($way, $move_rows) = @$_;

	scenario "a dump of the schema, and $way" => sub {
		my $old = with_orders('old');
		my $new = server('new', conf => pinned() ? 'idgen.machine_id = 2' : '');
		my $reader = $new->background_psql('postgres', on_error_stop => 0);

		$reader->query_safe('SELECT snowflake_time(1);');
		$new->sql(dump_of($old, '--schema-only'));
		$move_rows->($old, $new);
		is($new->sql('SELECT count(*) FROM orders'), 21, 'the rows arrive');

		my $refusal = $new->fails($INSERT, '55000', $IN_ORDERS, 'an INSERT');
		$new->refuses('55000', $IN_ORDERS, 'a call with no layout');
		$new->fails($_, '55000', $IN_ORDERS, $_)
		  for 'SELECT snowflake_time(max(id)) FROM orders', 'SELECT snowflake_batch(1)',
		  'SELECT snowflake_after(1)', "SELECT snowflake_floor(now())", $ADOPT,
		  "SELECT idgen_backfill('orders', 'id', 'at')";
		is($reader->query("SELECT snowflake_time(1);\n\\echo :SQLSTATE"),
			'55000', 'a session that read before the restore is refused too');
		is($new->sql($READ =~ s/\(id\)/(id, 'epoch=2015-01-01')/r), 't', 'a reader with a layout works');
		ok(!-e $new->state_file, 'the server has put nothing on record');

		$new->reload_and_wait($refusal->advises(qr/\((LOAD .*pg_reload_conf\(\))\)/));
		is($new->status('state'), 'ready', "the hint's steps are all that it takes");
		cmp_ok($new->draw($INSERT), '>', $old->sql('SELECT max(id) FROM orders'), 'IDs go on rising');
		is($new->sql($READ), 't', 'old and new rows read right');
		$reader->quit;
	};
}

automatic_scenario 'a database that has IDs of its own' => sub {
	my $old = with_orders('old');
	my $new = server('new');

	$new->draw;
	$new->sql(dump_of($old, '--schema-only'));
	copy_table($old, $new);

	my $refusal = $new->fails($INSERT, '55000', $IN_ORDERS, 'an INSERT');
	unlike($refusal->hint, qr/ALTER SYSTEM/, 'the hint does not advise a layout that would stop the rest');
	ok($new->time_of($new->draw), 'other IDs are drawn and read');
	like($new->status('state, detail'), qr/^ready\|.* fail\. .*table orders names "epoch=2015/, 'the status tells');
	$new->fails($_, '55000', $IN_ORDERS, $_) for $ADOPT, "SELECT idgen_backfill('orders', 'id', 'at')";

	$refusal->advises(qr/call idgen_accept_layout\(\)/);
	like($new->messages_of('SELECT idgen_accept_layout()'),
		qr/new IDs can repeat earlier ones/, 'accepting warns that IDs go down');
	ok($new->draw($INSERT), 'and lets them flow');
	$new->restart;
	ok($new->draw($INSERT), 'also after a restart');
};

automatic_scenario 'accepting on a new server' => sub {
	my $node = server('main');

	$node->sql("CREATE TABLE orders (id bigint DEFAULT snowflake_next('epoch=2015-01-01'))");
	$node->refuses('55000', $IN_ORDERS, 'before')->call('idgen_accept_layout');
	like($node->status('state, detail'), qr/^ready\|.*names an earlier layout/, 'the status afterwards');
	ok($node->draw("$INSERT; $INSERT"), 'IDs flow');
	is($node->sql($ADOPT), 'ALTER TABLE public.orders ALTER COLUMN id SET DEFAULT public.snowflake_next();',
		'adopting takes the layout out of the default');
};

automatic_scenario 'a change of the layout' => sub {
	my $node = with_orders('main');
	my $standby = $node->copy('standby', has_streaming => 1);
	my $session = $node->background_psql('postgres', on_error_stop => 0);
	my $wider = 'epoch=2015-01-01 machine=6 sequence=16';

	$node->sql('CREATE DATABASE other');
	$node->sql(dump_of($node, '--schema-only'), 'other');
	$session->query_safe("PREPARE add AS $INSERT; EXECUTE add;");
	$_->configure(layout => $wider) for $node, $standby;

	$node->fails($INSERT, '55000', qr/differs from the layout of earlier IDs/, 'before consent');
	is($session->query("EXECUTE add;\n\\echo :SQLSTATE"), '55000', 'an open session');
	$node->sql('SELECT idgen_accept_layout()');

	my ($id) = $node->note_ids(scalar $session->query('EXECUTE add;'));
	is($node->sql("SELECT machine_id FROM snowflake_decode($id, '$wider')"),
		$node->status('machine_id'), 'afterwards the old default gives IDs in the new layout');
	ok($node->draw($INSERT, 'other'), 'also in a database that had drawn none');
	is( $node->sql(
			"SELECT count(DISTINCT id) FROM generate_series(1, 5000) n,
			 unnest(ARRAY[snowflake_next('$wider'), snowflake_next('epoch=2015-01-01') + 0 * n]) id"),
		10000,
		'calls that name either can alternate');
	$node->fails("SELECT snowflake_next('$wider'); SELECT snowflake_next('twitter')",
		'55000', qr/$MISMATCH.*The call names "epoch=2010/s, 'a third layout');
	like($node->status('detail'), qr/table orders names an earlier layout/, 'the status asks for new defaults');
	$session->quit;

	# Neither of these has the state file that knows of the consent.
	my $restored = server('restored', conf => "idgen.layout = '$wider'", empty => 1);
	$restored->start;
	$restored->restore_dump_of($node);
	ok($restored->draw($INSERT), 'a whole dump carries the consent');
	$node->wait_for_catchup($standby);
	$standby->promote;
	ok($standby->draw($INSERT), 'so does a standby');

	$node->sql(scalar examples('migrating', 'Bringing defaults up to date'));
	like(default_of($node, 'orders'), qr/^snowflake_next\('epoch=2015.* sequence=16 /, "the manual's step");
	unlike($node->status('detail'), qr/layout/, 'ends the warning');
};

automatic_scenario 'adoption' => sub {
	my $node = server('main', conf => $EPOCH_2015, empty => 1);
	my $call = qr/"ID gen"\.snowflake_next\('epoch=2015-01-01 [^']*'::"ID gen"\.snowflake_layout\)/;
	my $adopt = sub {
		$node->sql(
			"SET ROLE owner;
			 SELECT message FROM \"ID gen\".idgen_adopt('$_[0]', 'id') WHERE $UNUSUAL");
	};

	$node->start;
	$node->sql(
		q{CREATE SCHEMA "ID gen"; CREATE EXTENSION idgen SCHEMA "ID gen"; CREATE ROLE owner; CREATE ROLE app;
		GRANT USAGE ON SCHEMA "ID gen" TO PUBLIC; GRANT CREATE ON SCHEMA public TO owner; SET ROLE owner;
		CREATE DOMAIN key AS bigint;
		CREATE TABLE plain (id bigint DEFAULT "ID gen".snowflake_next());
		CREATE TABLE typed (id "ID gen".snowflake DEFAULT "ID gen".snowflake_next());
		CREATE TABLE keyed (id key);
		CREATE TABLE parted (id bigint DEFAULT "ID gen".snowflake_next()) PARTITION BY HASH (id);
		CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE named (id bigint DEFAULT "ID gen".snowflake_next('default epoch=2015-01-01'));
		CREATE TABLE granted (id bigint); GRANT INSERT ON granted TO app});

	for my $table (qw(plain typed keyed parted))
	{
		like($adopt->($table), qr/^ALTER TABLE public.$table ALTER COLUMN id SET DEFAULT $call;\z/,
			"$table: one statement, and no warning of the old default");
		is($adopt->($table), '', "$table: a second call finds nothing to do");
	}
	like(default_of($node, 'part'), $call, 'a partition has it too');
	is($adopt->('named'), '', 'a layout that was named by hand counts');

	$node->sql(
		q{REVOKE ALL ON FUNCTION "ID gen".snowflake_next("ID gen".snowflake_layout) FROM PUBLIC;
		SELECT "ID gen".idgen_adopt('granted', 'id')});
	cmp_ok($node->draw('SET ROLE app; INSERT INTO granted VALUES (DEFAULT), (DEFAULT); RESET ROLE; TABLE granted'),
		'>', 2**60, 'whoever could insert is granted the form that the default calls');
};

automatic_scenario 'which defaults speak for a database' => sub {
	my $node = server('main');
	my $STATUS = 'SELECT state, detail FROM idgen_status';

	for (
		[ "TABLE t (id snowflake DEFAULT snowflake_next('twitter'))", 'column id of table t' ],
		[ "TABLE t (id text DEFAULT snowflake_to_base62(snowflake_next(layout => 'twitter')))", 'column id of table t' ],
		[ "DOMAIN d bigint DEFAULT snowflake_next('twitter')", 'type d' ],
		["TABLE t (id bigint DEFAULT snowflake_next('default'))"],
		["TABLE t (id bigint DEFAULT snowflake_next(NULL))"],
		["TABLE t (id bigint DEFAULT snowflake_next(current_setting('idgen.layout')::snowflake_layout))"],
		["TEMP TABLE t (id bigint DEFAULT snowflake_next('twitter'))"],
		["DOMAIN pg_temp.d bigint DEFAULT snowflake_next('twitter')"])
	{
		my ($object, $owner) = @$_;

		like($node->sql("BEGIN; CREATE $object; $STATUS; ROLLBACK"),
			$owner ? qr/^refusing\|.*default of $owner names/ : qr/^ready\|[^.]*\.\z/, $object);
	}

	$node->fails("SELECT snowflake_next('twitter')", '55000', qr/The call names/, 'a bare call');
	ok(!-e $node->state_file, 'starts no generator');
	is($node->status('refusals'), 1, 'and is counted');

	$node->sql("CREATE DATABASE other; CREATE TABLE t (id bigint DEFAULT snowflake_next('twitter'))");
	$node->sql('CREATE EXTENSION idgen', 'other');
	ok($node->next_id('other'), 'a default stops no other database');

	my $locker = $node->background_psql('postgres');
	$locker->query_safe('BEGIN; LOCK TABLE t;');
	is($node->status('state'), 'refusing', 'the status waits for no lock on the table');
	$locker->query_safe('DROP TABLE t; COMMIT;');
	$locker->quit;
	ok($node->next_id, 'a dropped table stops nothing');
};

done_testing();
