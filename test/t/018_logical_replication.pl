# Subscriptions to FOR ALL TABLES, which includes idgen's tables, and to the user's schema.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $INSERT = 'INSERT INTO orders DEFAULT VALUES RETURNING id';

# PostgreSQL 15 cannot keep a row from coming back, so a trigger drops it.
sub server_with_orders
{
	my ($name) = @_;
	my $node = small_server($name);

	$node->sql(
		q{
		CREATE TABLE orders (
			id bigint PRIMARY KEY DEFAULT snowflake_next(),
			origin text DEFAULT current_setting('cluster_name'));
		CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql
			AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER skip_own BEFORE INSERT ON orders FOR EACH ROW
			WHEN (NEW.origin = current_setting('cluster_name'))
			EXECUTE FUNCTION skip();
		ALTER TABLE orders ENABLE REPLICA TRIGGER skip_own;
		CREATE PUBLICATION everything FOR ALL TABLES});
	return $node;
}

sub subscribe
{
	my ($subscriber, $publisher) = @_;
	my $source = $publisher->connstr . ' dbname=postgres';

	$subscriber->sql(
		"CREATE SUBSCRIPTION everything CONNECTION '$source'
		 PUBLICATION everything");
	return $subscriber->wait_for_sql(
		"SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel");
}

# With bad luck, the two have the same machine ID until they hear of each other.
sub publisher_and_subscriber
{
	my @nodes = map { server_with_orders($_) } qw(publisher subscriber);
	my $machine_id = $nodes[0]->machine_id_of($nodes[0]->draw($INSERT));

	$nodes[1]->sql("SELECT idgen_take_over($machine_id)");
	subscribe(reverse @nodes);
	give_own_machine_id($nodes[1], 2);
	isnt($nodes[1]->next_machine_id,
		$machine_id, 'the first copy moves the subscriber off the machine ID');
	return @nodes;
}

sub insert_side_by_side
{
	my @nodes = @_;

	return is(load_side_by_side(\@nodes, sql => [$INSERT]),
		'', 'both insert into one table');
}

sub receives_all
{
	my ($subscriber, $publisher) = @_;
	my $count = "SELECT count(*) FROM orders WHERE origin = '${\$publisher->name}'";
	my $sent = $publisher->sql($count);

	$subscriber->wait_for_sql("SELECT ($count) = $sent");
	ok(!$subscriber->log_contains(qr/ERROR:  (?!machine ID)/),
		"$sent rows arrive, with no error");
	return;
}

scenario 'logical replication, one way' => sub {
	my ($publisher, $subscriber) = publisher_and_subscriber();
	my $rows = $subscriber->sql('SELECT count(*) FROM idgen_leases');

	# A table that has lost its row gets it again, in the midst of the inserts.
	$publisher->sql('DELETE FROM idgen_leases');
	insert_side_by_side($publisher, $subscriber);
	receives_all($subscriber, $publisher);
	is($subscriber->sql('SELECT count(*) FROM idgen_leases'),
		$rows - 1, 'the rows that idgen writes are not sent');
};

# As after "pg_restore --data-only --disable-triggers".
sub restore_own_catalog
{
	my ($node) = @_;
	my ($dump) = run_command(
		[ qw(pg_dump --data-only --disable-triggers --exclude-table=orders), $node->connstr('postgres') ]);

	$dump =~ /claims ENABLE TRIGGER ALL/ or die 'the dump leaves the triggers alone';
	return $node->sql("DELETE FROM idgen_leases; $dump");
}

for my $restored ('', ', after restores that disable triggers')
{
	scenario "logical replication, both ways$restored" => sub {
		my ($east, $west) = publisher_and_subscriber();

		restore_own_catalog($_) for $restored ? ($east, $west) : ();

		# Now the other learns that it has shared its machine ID.
		subscribe($east, $west);
		give_own_machine_id($east, 0);
		isnt($east->next_machine_id, $west->next_machine_id, 'each has its own');

		insert_side_by_side($east, $west);
		receives_all($west, $east);
		receives_all($east, $west);

		# Each server's first copy of the other's rows is published in its turn.
		is($_->sql('SELECT count(*) - count(DISTINCT l) FROM idgen_leases l'),
			0, 'no row of idgen_leases goes round and round') for $east, $west;
	};
}

scenario "a subscription that is the database owner's" => sub {
	my ($publisher, $subscriber) = (small_server('publisher'), small_server('subscriber', unrelated => 1));
	my $table = 'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next())';
	my $shop = $subscriber->create_tenant('shop');
	my $source = $publisher->connstr . ' dbname=postgres';

	$publisher->sql("$table; CREATE PUBLICATION everything FOR ALL TABLES");
	my $machine_id = $publisher->machine_id_of($publisher->draw($INSERT));
	$publisher->sql("SELECT idgen_lease_acquire('web', 'default machine=2', '1 h', machine_id => 3)");
	$subscriber->as_owner($shop, $table);

	# PostgreSQL 15 lets only a superuser become the owner, and later ones ask others for a password.
	$subscriber->sql(
		"CREATE SUBSCRIPTION everything CONNECTION '$source' PUBLICATION everything
		 WITH (enabled = false" . ($subscriber->pg_version >= 16 ? ', password_required = false, run_as_owner = true' : '') . ");
		 ALTER ROLE $shop SUPERUSER; ALTER SUBSCRIPTION everything OWNER TO $shop; ALTER ROLE $shop NOSUPERUSER;
		 ALTER SUBSCRIPTION everything ENABLE", $shop);
	$subscriber->wait_for_sql("SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel", $shop);
	$publisher->draw($INSERT);
	$subscriber->wait_for_sql('SELECT count(*) = 2 FROM orders', $shop);
	ok(!$subscriber->log_contains(qr/ERROR/), 'it finishes its first copy and goes on, with no error');

	give_own_machine_id($subscriber, 2, $shop);
	isnt($subscriber->next_machine_id($shop), $machine_id, "it keeps off the publisher's machine ID");
};

automatic_scenario "the user's schema, to a server without idgen" => sub {
	my $publisher = server('publisher');
	my $subscriber = server('subscriber');

	$publisher->sql(
		'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next());
		 CREATE PUBLICATION everything FOR TABLES IN SCHEMA public');
	$publisher->draw("$INSERT; $INSERT");
	$subscriber->sql('DROP EXTENSION idgen; CREATE TABLE orders (id bigint PRIMARY KEY)');
	subscribe($subscriber, $publisher);
	is($subscriber->sql('TABLE orders'), $publisher->sql('TABLE orders'), 'the rows arrive');
};

done_testing();
