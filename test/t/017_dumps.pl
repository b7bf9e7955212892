# Dumps, pg_upgrade, and dropping the extension.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $INSERT = 'INSERT INTO orders SELECT FROM generate_series(1, 10) RETURNING id';

# The database "shop" belongs to an ordinary user.
sub server_with_shop
{
	my $node = small_server('original');

	$node->sql('CREATE ROLE owner LOGIN; CREATE DATABASE shop OWNER owner');
	$node->draw(
		"CREATE EXTENSION idgen; SET ROLE owner;
		 CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next());
		 $INSERT", 'shop');
	return $node;
}

sub dump_and_restore
{
	my ($from, $to, $database, %options) = @_;
	my $file = $to->basedir . "/$database.dump";
	my $format = $options{format} // 'plain';
	my $user = $options{user} ? " user=$options{user}" : '';

	system_or_bail('pg_dump', "--format=$format", "--file=$file", '--no-sync',
		'--no-owner', $from->connstr('shop') . $user);
	$to->sql("CREATE DATABASE $database");
	command_ok(
		[
			$format eq 'plain'
			? (qw(psql -Xq -v ON_ERROR_STOP=1 -f), $file)
			: (qw(pg_restore --exit-on-error --no-owner --jobs=2), $file),
			'-d' => $to->connstr($database)
		],
		"the dump restores into $database");
	return;
}

for my $format (qw(plain custom))
{
	for my $user ('', 'owner')
	{
		my $dumper = $user ? 'an ordinary owner' : 'a superuser';

		scenario "a $format dump by $dumper, beside the original" => sub {
			my $original = server_with_shop();
			my $machine_id = $original->next_machine_id;
			my @how = (format => $format, user => $user);

			dump_and_restore($original, $original, 'staging', @how);
			is( $original->machine_id_of($original->draw($INSERT, 'staging')),
				$machine_id,
				'on the same server, it keeps the machine ID');

			# With bad luck, the other server has the same machine ID already.
			my $other = small_server('other');
			$other->sql("SELECT idgen_take_over($machine_id)");
			dump_and_restore($original, $other, 'shop', @how);
			give_own_machine_id($other, 2, 'shop');
			isnt($other->machine_id_of($other->draw($INSERT, 'shop')),
				$machine_id, 'on another, it does not');
			is($other->sql('SELECT count(*) FROM orders', 'shop'),
				20, 'old and new keys share the table');
			draw_side_by_side($original, $other);
		};
	}
}

for my $format (qw(plain custom))
{
	scenario "a $format dump and its restore, both by the database's owner" => sub {
		my ($original, $other) = (small_server('original'), small_server('other', unrelated => 1));
		my $shop = $original->create_tenant('shop');
		my $file = $other->basedir . '/dump';

		$original->as_owner($shop, 'CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_next())');
		my $machine_id = $original->machine_id_of($original->draw($INSERT, $shop));
		$original->as_owner($shop, "SELECT idgen_lease_acquire('web', 'default machine=2', '1 h', machine_id => 3)");
		my $rows = $original->sql('TABLE idgen_leases', $shop);

		# With bad luck, the other server has the same machine ID already.
		$other->sql("SELECT idgen_take_over($machine_id)");
		$other->create_tenant($shop, empty => 1);
		command_ok([ 'pg_dump', "--format=$format", "--file=$file", '--no-sync', $original->owner_connstr($shop) ],
			'the dump');
		command_checks_all(
			[
				$format eq 'plain' ? qw(psql -Xq -v ON_ERROR_STOP=1 -f) : qw(pg_restore --jobs=2), $file,
				'-d' => $other->owner_connstr($shop)
			],
			0, [], [qr/^$/], 'the restore');
		is($other->as_owner($shop, 'TABLE idgen_leases'), $rows, 'the claims and leases have come along');

		give_own_machine_id($other, 2, $shop);
		isnt($other->machine_id_of($other->draw($INSERT, $shop)), $machine_id, "it keeps off the original's machine ID");
		draw_side_by_side($original, $other);
	};
}

scenario 'a restore under running sessions' => sub {
	my $original = server_with_shop();
	my $machine_id = $original->next_machine_id;
	my $other = small_server('other');

	$original->stop;
	$other->sql("SELECT idgen_take_over($machine_id)");
	my $load = load($other);
	$load->wait_for_ids;

	# The original issues nothing until the other has heard of it.
	$original->start;
	my ($dump) = run_command([ 'pg_dump', $original->connstr('shop'), '-O' ]);
	$other->sql($dump);
	if (pinned())
	{
		$load->wait_for('55000');
		$other->refuses('55000', qr/held by another/, 'that database')->pin(2);
	}
	$load->wait_for_ids;
	draw_side_by_side($original, $other);
	is($load->stop, pinned() ? '55000' : '', 'the sessions hear of the new rows');
};

for my $when (qw(before after))
{
	automatic_scenario "a dump with the same pin in a scratch database, $when the first ID" => sub {
		my $original = server_with_shop();
		my $other = small_server('other', conf => 'idgen.machine_id = ' . $original->next_machine_id);
		my $load = $when eq 'after' && load($other);

		$load->wait_for_ids if $load;
		dump_and_restore($original, $other, 'scratch');
		$other->refuses('55000', qr/held by another/, 'that database', 'scratch');
		$load ||= load($other);
		$load->wait_for_ids(10);
		is($load->stop, '', 'the others go on');

		$other->restart;
		$other->refuses('55000', qr/held by another/, 'after a restart', 'scratch');
		$other->sql('DROP DATABASE scratch');
		ok($other->draw, 'and nothing of it stays');
	};
}

scenario 'a dump onto a new server with another layout' => sub {
	my $original = server_with_shop();
	my $other = server('other', conf => 'idgen.layout = twitter');

	dump_and_restore($original, $other, 'shop');
	$other->fails('SELECT snowflake_time(id) FROM orders',
		'55000', qr/layout differs/, 'reading', 'shop');
	my $refusal = $other->refuses('55000', qr/layout differs/, 'a call', 'shop');

	$refusal->advises(qr/^Set idgen.layout to the earlier layout/);
	$other->configure(layout => $refusal->detail =~ /issued under "(.*?)"/);
	give_own_machine_id($other, 2, 'shop');
	$other->draw($INSERT, 'shop');
	draw_side_by_side($original, $other);
};

scenario 'a dump onto a server that uses another layout' => sub {
	my $original = server_with_shop();
	my $other = server('other', conf => 'idgen.layout = twitter');

	$other->draw;
	dump_and_restore($original, $other, 'shop', format => 'custom',
		user => 'owner');
	my $refusal = $other->refuses('55000', qr/layout differs/, 'a call', 'shop');
	ok($other->draw, 'other databases go on');
	unlike($refusal->hint, qr/Set idgen.layout/,
		'the hint does not advise a layout that would stop them');

	$refusal->call('idgen_accept_layout');
	give_own_machine_id($other, 2, 'shop');
	ok($other->draw($INSERT, 'shop'), 'IDs flow once the layout is accepted');
};

scenario 'pg_upgrade' => sub {
	my $old = server_with_shop();
	my $new = small_server('new', unrelated => 1, empty => 1, fake_clock => 1);
	my $id = $old->draw;
	my $time = $old->time_of($id);

	$old->stop;
	ok($new->upgrade_from($old), 'pg_upgrade');
	ok(!-e $new->state_file, 'it leaves the state file behind');

	$new->start;
	$new->clock->set($time);
	$new->refuses('55000', qr/held by another/, 'the new one')->call('idgen_take_over') if pinned();
	$new->draw_at($time);
	is( $new->machine_id_of($new->draw($INSERT, 'shop')) ==
		  $new->machine_id_of($id),
		!!pinned(),
		'defaults work, and only a pin is kept');
};

scenario 'DROP EXTENSION and create again' => sub {
	my $node = server('main', fake_clock => 1);
	my $first = $node->draw;
	my $time = $node->time_of($first);
	my $session = $node->background_psql('postgres');

	$node->note_ids($session->query_safe('SELECT snowflake_next()'));
	$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
	$node->note_ids($session->query_safe('SELECT snowflake_next()'));
	$session->quit;
	is($node->sql('SELECT count(*) FROM idgen_leases'),
		1, 'a running session writes its row in the new table');

	my $last = $node->status('last_id');
	$node->sql('DROP EXTENSION idgen');
	$node->restart;
	$node->sql('CREATE EXTENSION idgen');
	my $next = $node->draw_at($time);
	cmp_ok($next, '>', $last, 'the horizon outlasts it');
	is($node->machine_id_of($next), $node->machine_id_of($first),
		'as does the machine ID');
};

done_testing();
