# Moves a shop to idgen by the steps in docs/migrating.md.
use strict;
use warnings;

use IdgenNode;
use Manual;
use PostgreSQL::Test::Utils;
use Test::More;

my $ROLES =
  'CREATE ROLE shop_owner; CREATE ROLE shop_app; CREATE ROLE shop_reports';
my @RELATIONS = qw(customers orders order_items shipments events event_notes
  order_totals named_customers report);

my $PURCHASE = "SET ROLE shop_app;
	INSERT INTO named_customers DEFAULT VALUES RETURNING id AS customer \\gset
	INSERT INTO orders (customer_id) VALUES (:customer) RETURNING id AS order \\gset
	INSERT INTO order_items VALUES (:order, 1, 9.5);
	INSERT INTO shipments VALUES (:order, 1);
	INSERT INTO events (order_id) VALUES (:order) RETURNING id AS event, at \\gset
	INSERT INTO event_notes VALUES (:event, :'at');
	INSERT INTO events_old (at) VALUES ('2016-01-01') RETURNING id AS direct \\gset
	SELECT \"Total\", least(:customer, :order, :event, :direct) > 2 ^ 53
	FROM order_totals WHERE id = :order";

sub example
{
	my ($heading) = @_;
	return scalar examples('migrating', $heading);
}

my ($DRY_RUN, $ADOPT) = examples('migrating', 'One column, in SQL');

sub rows_of
{
	my ($node) = @_;
	return $node->sql(join '',
		map { "SELECT '$_', count(*), md5(string_agg(r::text, '' ORDER BY r)) FROM $_ r;" }
		  @RELATIONS);
}

sub dump_of
{
	my ($node, @options) = @_;
	my ($dump, $errors) =
	  run_command([ 'pg_dump', @options, $node->connstr('postgres') ]);

	die $errors if $errors;
	return $dump =~ s/^\\(un)?restrict .*//mgr;
}

# Each on one line, and without the defaults of keys.
sub statements_of
{
	my ($dump) = @_;

	$dump =~ s/^--.*//mg;
	$dump =~ s/ DEFAULT (nextval|public\.snowflake_next)\(.*?\)//g;
	return grep { !/ COLUMN id SET$/ } map { join ' ', split } split /;$/m, $dump;
}

sub only_in
{
	my ($first, $second) = @_;
	my %in_second = map { $_ => 1 } statements_of($second);

	return join '', map { "$_\n" } grep { !$in_second{$_} } statements_of($first);
}

my $node = IdgenNode->create('shop', empty => 1);
$node->start;
$node->sql("$ROLES;" . slurp_file('test/lib/shop.sql'));
$node->reload_and_wait(example('Choosing the epoch'));

my $rows = rows_of($node);
my $schema = dump_of($node, '--schema-only');
my $everything = dump_of($node);

my $dry_run = $node->sql($DRY_RUN);
like($dry_run, qr/^warning\|Table public\.$_ \(\d+ kB/m, "the dry run sizes $_")
  for qw(orders order_items shipments events_old events_new_0);
is(dump_of($node), $everything, 'it changes nothing');
is($node->status('ids_issued'), 0, 'and issues no ID');

$node->sql('BEGIN;' . $ADOPT . 'ROLLBACK');
is(dump_of($node, '--schema-only'), $schema, 'a rollback undoes all');
is(rows_of($node), $rows, 'and leaves the rows');

# This stops the last of the DDL.
$node->sql("CREATE FUNCTION veto() RETURNS event_trigger LANGUAGE plpgsql AS \$\$ BEGIN
		IF EXISTS (SELECT FROM pg_attrdef WHERE pg_get_expr(adbin, adrelid) ~ 'snowflake_next') THEN RAISE 'vetoed'; END IF;
	END \$\$;
	CREATE EVENT TRIGGER veto ON ddl_command_end EXECUTE FUNCTION veto()");
like($node->messages_of("SELECT idgen_adopt('orders', 'id')"),
	qr/vetoed/, 'event triggers see the statements');
$node->sql('DROP FUNCTION veto() CASCADE');
is(dump_of($node, '--schema-only'), $schema, 'a late error undoes all');

$node->sql($ADOPT);
is(rows_of($node), $rows, 'every row is as it was');
is($node->sql($ADOPT), '', 'a second call finds nothing to do');

# Beside the types, only the defaults differ, and the identity's sequence.
my $widened = $schema =~ s/^(    (id|\w+_id|referrer)) integer/$1 bigint/mgr =~
  s/(CREATE TABLE public\.(?:visits|clicks) \(\n +\w+) bigint/$1 integer/gr =~
  s/NULL::integer/NULL::bigint/gr =~ s/(CREATE SEQUENCE public\.(?:customers|events)_id_seq\n)    AS integer\n/$1/gr;
my $adopted = dump_of($node, '--schema-only');

is(() = $adopted =~ /DEFAULT public\.snowflake_next\('epoch=2015-01-01 /g,
	6, 'the dump has the new defaults, with the layout');
like(
	only_in($widened, $adopted),
	qr/\AALTER TABLE public.orders ALTER COLUMN id ADD GENERATED ALWAYS .*\n\z/,
	'no grant or definition is lost');
like(
	only_in($adopted, $widened),
	qr/\A((CREATE|ALTER) \w+ public.orders_id_seq .*\n){3}\z/,
	'and none is gained');
is($node->sql($PURCHASE), '9.5|t', 'the application can insert');

$node->sql(scalar((examples('migrating', 'IDs for the past'))[0]));
is( $node->sql(
		'SELECT count(*), count(*) FILTER (WHERE snowflake_time(id) = viewed_at) FROM page_views'
	),
	'1500|1500',
	'old rows get IDs with their times');

$rows = rows_of($node);
$schema = dump_of($node, '--schema-only');
my $conf = "idgen.layout = 'epoch=2015-01-01'";

sub is_working_copy
{
	my ($copy_node, $name) = @_;

	is(rows_of($copy_node), $rows, "$name: the rows");
	is(dump_of($copy_node, '--schema-only'), $schema, "$name: the schema");
	is($copy_node->sql($PURCHASE), '9.5|t', "$name: the application can insert");
	return $copy_node->stop;
}

my $restored = IdgenNode->create('restored', empty => 1, conf => $conf);
$restored->start;
$restored->sql("$ROLES;" . dump_of($node));
is_working_copy($restored, 'a restored dump');

my $upgraded = IdgenNode->create('upgraded', empty => 1, conf => $conf);
$node->stop;
ok($upgraded->upgrade_from($node), 'pg_upgrade');
$upgraded->start;
is_working_copy($upgraded, 'after pg_upgrade');

$node->start;
my $last = $node->sql('SELECT max(id) FROM orders');
$node->sql(example('The way back'));
is( $node->sql(
		"SET ROLE shop_app; INSERT INTO orders (customer_id) VALUES (1) RETURNING id - $last"
	),
	1,
	'the sequence takes over again');

# A member of the owning roles needs no more than that.
my $plain = IdgenNode->create('plain', conf => $conf);
$plain->sql("$ROLES;" . slurp_file('test/lib/shop.sql'));
$plain->sql('CREATE ROLE dba IN ROLE shop_owner, shop_reports; SET ROLE dba;'
	  . $ADOPT);
is(dump_of($plain, '--schema-only'), $adopted, 'an ordinary role gets the same result');

done_testing();
