# What everyday tools do to a whole schema or database does not trip over idgen,
# and does not hold up its IDs.
use strict;
use warnings;

use Scenario;
use Test::More;

my $INSERT = 'INSERT INTO orders SELECT FROM generate_series(1, 2) RETURNING id';
my $ORDERS = 'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next())';

sub server_with_shop
{
	my $node = server('main');

	$node->as_owner($node->create_tenant('shop'), $ORDERS);
	return $node;
}

sub for_each_table
{
	my ($statement, $condition) = @_;
	return "SELECT format('$statement', format('%I.%I', schemaname, tablename)) FROM pg_tables WHERE $condition \\gexec\n";
}

# In a new session, which fails if it has to wait.
sub insert
{
	my ($node) = @_;
	return $node->draw("SET lock_timeout = '1ms'; $INSERT", 'shop');
}

automatic_scenario 'a role that may only create' => sub {
	my $node = server('main', empty => 1);

	$node->start;
	$node->sql(
		'CREATE ROLE migrator LOGIN; CREATE ROLE reader LOGIN;
		 GRANT CREATE ON DATABASE postgres TO migrator; GRANT CREATE ON SCHEMA public TO migrator');
	like($node->messages_of('SET ROLE reader; CREATE EXTENSION idgen'), qr/ERROR:  42501/, 'one that may not is refused');

	local $ENV{PGUSER} = 'migrator';
	ok($node->draw("CREATE EXTENSION idgen; $ORDERS; $INSERT"), 'it installs idgen');
	is($node->sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"), 'orders', 'which adds no table to its schema');
	is($node->messages_of('DROP TABLE orders; DROP EXTENSION idgen'), '', 'and removes it');
	is($node->sql("SELECT to_regnamespace('idgen_catalog')"), '', 'whole');
};

my $EVERYWHERE = "schemaname NOT IN ('pg_catalog', 'information_schema')";
my @EMPTYING = ('TRUNCATE %s', 'DELETE FROM %s', 'VACUUM FULL %s');
my @ALTERING = map { "ALTER TABLE %s $_" } 'ADD tenant integer', 'DROP tenant', 'DISABLE TRIGGER USER';

for my $case (
	[ shop => "schemaname = 'public'", @EMPTYING, @ALTERING ],
	[ shop => $EVERYWHERE, @EMPTYING ],
	[ NONE => $EVERYWHERE, @EMPTYING, @ALTERING ])
{
	my ($role, $where, @statements) = @$case;

	scenario "loops over the tables where $where, with the role $role" => sub {
		my $node = server_with_shop();
		my $last = insert($node);

		for my $statement (@statements)
		{
			$node->sql("SET ROLE $role;" . for_each_table($statement, $where), 'shop');
			$node->restart;
			my $id = insert($node);
			cmp_ok($id, '>', $last, "after $statement");
			is($node->machine_id_of($id), $node->sql('SELECT machine_id FROM idgen_leases', 'shop'), 'with its claim');
			$last = $id;
		}
	};
}

scenario 'LOCK TABLE after GRANT ALL ON ALL TABLES' => sub {
	my $node = server_with_shop();
	my $locker = $node->background_psql('shop');

	$node->sql('CREATE ROLE app; GRANT ALL ON ALL TABLES IN SCHEMA public TO app', 'shop');
	$locker->query_safe('SET ROLE app; BEGIN; LOCK TABLE idgen_leases');
	ok(insert($node), "the server's first ID does not wait");
	$locker->quit;
};

scenario 'VACUUM FULL behind the transaction that drew the first ID' => sub {
	my $node = server_with_shop();
	my $first = $node->background_psql('shop');

	$node->note_ids(split ' ', $first->query_safe("BEGIN; $INSERT"));
	is($node->messages_of("SET lock_timeout = '1ms'; VACUUM FULL idgen_catalog.claims, idgen_catalog.leases", 'shop'),
		'', 'it does not wait');
	$first->query_safe('ROLLBACK');
	$first->quit;
	is($node->sql('SELECT count(*) FROM idgen_leases', 'shop'), 1, 'and keeps the claim');
};

scenario 'an exclusive lock on the tables themselves' => sub {
	my $node = server_with_shop();
	my $locker = $node->background_psql('shop');

	insert($node);
	$locker->query_safe('BEGIN; LOCK TABLE idgen_catalog.claims, idgen_catalog.leases');
	ok(insert($node), 'a new session inserts');
	ok($node->sql("SET lock_timeout = '1ms'; SELECT snowflake_time(max(id)) FROM orders", 'shop'), 'and reads IDs');
	is($node->status('state', 'shop'), 'ready', 'as the status says');
	$locker->quit;
};

automatic_scenario 'a thousand known holders' => sub {
	my $node = server_with_shop();
	my $reads = "SELECT pg_stat_get_xact_tuples_returned('idgen_catalog.claims'::regclass)";

	insert($node);
	$node->as_owner('shop',
		"INSERT INTO idgen_leases SELECT (machine_id + n) % 1023, 'server ' || n, NULL, layout, valid_from, valid_until,
			NULL, 0, 0, kind FROM idgen_leases, generate_series(1, 1000) n");
	like($node->sql("BEGIN; $INSERT; $reads; COMMIT", 'shop'), qr/\n1001$/, 'the next session reads their rows');
	like($node->sql("BEGIN; $INSERT; $reads; COMMIT", 'shop'), qr/\n0$/, 'and later ones do not');
};

done_testing();
