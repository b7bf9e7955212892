# Tickets from a sequence on the coordinator.
use strict;
use warnings;

use Fleet;
use Manual;
use Scenario;
use Test::More;

my ($CREATE, $GRANT) = examples('other-ids', 'Tickets from a coordinator');
my $BLOCK = "SELECT generate_series(lower(block), upper(block) - 1) FROM ticket_block('order_numbers') block";

sub tickets
{
	my ($count, $name) = @_;
	$name //= 'order_numbers';
	return "SELECT ticket_next(\$\$$name\$\$) FROM generate_series(1, $count)";
}

sub office
{
	my ($size, %options) = @_;
	my $coordinator = coordinator('coordinator', %options);

	$coordinator->sql($CREATE =~ s/10000/$size/r);
	return $coordinator;
}

sub add_sequence
{
	my ($coordinator, $name, $options) = @_;
	return $coordinator->sql("CREATE SEQUENCE $name $options; GRANT USAGE ON $name TO idgen_keeper");
}

automatic_scenario 'members, a standby and the coordinator itself' => sub {
	my $coordinator = office(40);
	my $node = member('node', $coordinator);
	my $standby = $node->copy('standby', has_streaming => 1);

	$node->sql('CREATE SEQUENCE order_numbers');
	$coordinator->configure(coordinator => conninfo_of($coordinator));
	is( load_side_by_side([ $node, $standby, $coordinator ], clients => 3,
			sql => [ tickets(5), tickets(25), $BLOCK ]),
		'', 'they draw side by side');
	is($node->sql("SELECT ticket_block_local('order_numbers')"), '[1,2)', 'a local namesake is not used');

	$node->sql("SELECT setval('order_numbers', 1000000000)");
	$node->configure(coordinator => '');
	is($node->draw(tickets(5)), 1000000001, 'until the server leaves');
};

for my $name (sort keys %OUTAGES)
{
	my ($begin, $end) = @{ $OUTAGES{$name} }{qw(begin end)};

	automatic_scenario "the coordinator $name" => sub {
		my $coordinator = office(100);
		my $node = member('node', $coordinator, ttl => '2s');

		is($node->draw(tickets(51)), 1, 'tickets start at 1');

		# The keeper does one thing at a time, so it then has the next block.
		$coordinator->wait_for_sql('SELECT last_value = 201 FROM order_numbers');
		wait_for_renewal($node);
		$begin->($coordinator);
		$node->wait_for_sql("SELECT state = 'refusing' FROM idgen_status");
		is($node->draw(tickets(150)), 52, 'the cached blocks outlast the lease');
		$node->fails($_, '55006', qr/could not get tickets/, 'then')->advises(qr/Bring the coordinator back/)
		  for tickets(1), $BLOCK;

		my $load = load($node, sql => [ tickets(30) ]);
		$end->($coordinator);
		$load->wait_for_ids(10);
		like($load->stop, qr/^(55006)?$/, 'they come back with no operator');
	};
}

automatic_scenario 'crashes under load' => sub {
	my $coordinator = office(50, conf => "synchronous_commit = off\nwal_writer_delay = 10s");
	my $node = member('node', $coordinator);
	my $load = load($node, sql => [ tickets(20), $BLOCK ]);

	for my $crash (
		sub { $coordinator->kill_and_wait(everything => 1); $coordinator->start },
		sub { kill 'TERM', keeper_pid($node) },
		sub { $node->crash_and_start })
	{
		$load->wait_for_ids(10);
		$crash->();
	}
	$load->wait_for_ids(10);
	like($load->stop, qr/^(55006 )?lost$/, 'tickets go on rising');
};

# As in idgen 0.1.0, where ticket_block_local() leaves the wait for a standby to the commit.
sub wait_only_at_commit
{
	my ($coordinator) = @_;
	return $coordinator->sql('ALTER FUNCTION ticket_block_local SET synchronous_commit = local');
}

for my $waiter (qw(call commit))
{
	automatic_scenario "a block that no standby confirms, while the $waiter waits" => sub {
		my $coordinator = office(10);
		my $node = member('node', $coordinator);

		$node->draw("SELECT snowflake_next(); $BLOCK");
		$coordinator->sql('ALTER ROLE idgen_keeper SET synchronous_commit = off');
		wait_only_at_commit($coordinator) if $waiter eq 'commit';
		stall_commits($coordinator);
		$coordinator->sql("BEGIN; SELECT nextval('order_numbers'); ROLLBACK");

		my $load = load($node, clients => 1, sql => [$BLOCK]);
		$coordinator->wait_for_sql(
			"SELECT bool_or(pg_cancel_backend(pid)) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
		$load->wait_for('55006');
		resume_commits($coordinator);
		$load->wait_for_ids;
		is($load->stop, '55006', 'calls fail until commits resume');
		cmp_ok(($load->ids)[0][0], '>', 21, 'and the block is never served');
	};
}

my $TIED_UP = "FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query ~ 'ticket_block'";

automatic_scenario 'the synchronous standby stays away' => sub {
	my $coordinator = office(10);
	my $node = member('node', $coordinator, ttl => '2s');

	stall_commits($coordinator);
	$node->fails($BLOCK, '55006', qr/could not get tickets/, 'a call');

	# Unlike a commit's wait, this one ends at the keeper's statement_timeout.
	$coordinator->wait_for_sql("SELECT count(*) = 0 $TIED_UP");
	resume_commits($coordinator);
	ok($node->draw($BLOCK), 'blocks come when commits resume');
};

automatic_scenario 'the synchronous standby stays away while a commit waits' => sub {
	my $coordinator = office(10);
	my $node = member('node', $coordinator, ttl => '2s');

	wait_only_at_commit($coordinator);
	stall_commits($coordinator);
	$node->fails($BLOCK, '55006', qr/could not get tickets/, 'the first call');
	$node->fails($BLOCK, '55006', qr/waits for a synchronous standby/, 'the second');
	is($coordinator->sql("SELECT count(*) $TIED_UP"), 1, 'only one connection is tied up');
	resume_commits($coordinator);
	ok($node->draw($BLOCK), 'blocks come when commits resume');
};

automatic_scenario 'a sequence that is made again' => sub {
	my $coordinator = office(1000000);
	my $node = member('node', $coordinator, ttl => '2s');
	my $load = load($node, sql => [ tickets(1) ]);

	$load->wait_for_ids(5);
	$coordinator->sql('DROP SEQUENCE order_numbers');
	$load->wait_for('42P01');
	$coordinator->sql('BEGIN;' . $CREATE =~ s/10000/1000000 START 5000000/r . 'COMMIT');
	$load->wait_for_ids(5);
	is($load->stop, '42P01', 'it is missed, and found again');

	$coordinator->sql(
		'BEGIN; DROP SEQUENCE order_numbers;' . $CREATE =~ s/10000/1000000 START 900000000/r . 'COMMIT');
	$node->wait_for_sql("SELECT ticket_next('order_numbers') = 900000000");
	is($node->draw(tickets(5)), 900000001, 'also when it was never missing');
};

automatic_scenario 'a sequence that is locked' => sub {
	my $coordinator = office(10);
	my $node = member('node', $coordinator, ttl => '2s');
	my $session = $coordinator->background_psql('postgres');

	add_sequence($coordinator, 'others', 'START 1000000000 INCREMENT 5');
	$session->query_safe('BEGIN; ALTER SEQUENCE order_numbers INCREMENT 20;');
	my $load = load($node, sql => [ tickets(5, 'others'), 'SELECT snowflake_next()' ]);
	$load->wait_for_ids;
	like($node->messages_of("SET statement_timeout = '100ms';" . tickets(1)),
		qr/ERROR:  57014/, 'the wait can be cancelled');
	$node->fails(tickets(1), '55006', qr/keeps the sequence locked/, 'it ends')
	  ->advises(qr/End the transaction/);
	is($load->stop, '', 'other sequences and the lease go on');

	$session->query_safe('COMMIT;');
	$session->quit;
	is($node->draw(tickets(30)), 1, 'and then this one does');

	$node->sql('CREATE SEQUENCE fresh START 2000000000');
	add_sequence($coordinator, 'fresh', '');
	$session = $coordinator->background_psql('postgres');
	$session->query_safe('BEGIN; ALTER SEQUENCE fresh INCREMENT 20;');
	my $finish = $node->blocked_sql(tickets(1, 'fresh'), "wait_event_type = 'Extension'");
	$node->configure(coordinator => '');
	is($finish->(), 2000000000, 'a call that waits while the server leaves turns to the local sequence');
	$session->quit;
};

automatic_scenario 'refusals and privileges' => sub {
	my $coordinator = office(10);
	my $node = member('node', $coordinator);
	my $odd_name = q{"it's; ""odd"""};

	add_sequence($coordinator, @$_)
	  for [ down => 'INCREMENT -1' ], [ round => 'CYCLE' ], [ cached => 'CACHE 5' ],
	  [ small => 'START 100 MAXVALUE 101' ],
	  [ $odd_name => 'START 1000' ];
	$coordinator->sql('CREATE SEQUENCE private START 2000');
	is($node->draw(tickets(3, $odd_name)), 1000, 'a name stays a name');
	is($node->draw(tickets(2, 'Public.SMALL')), 100, 'the last tickets are served');

	$node->fails(tickets(1, $_->[0]), @$_[ 1, 2 ], $_->[0])
	  for [ missing => '42P01', qr/does not exist/ ], [ down => '55000', qr/descending|ascending/ ],
	  [ round => '55000', qr/NO CYCLE/ ], [ 'public.small' => '2200H', qr/maximum value/ ],
	  [ cached => '55000', qr/CACHE 1/ ],
	  [ idgen_leases => '42809', qr/not a sequence/ ], [ private => '42501', qr/keeper's role USAGE/ ],
	  [ "gr\xc3\xbcn" => '42P01', qr/failed: sequence "gr\?+n" does not exist/ ],
	  [ join('.', ('n' x 63) x 5) => '22023', qr/sequence name is too long.* 255 /s ];
	$coordinator->sql('GRANT USAGE ON private TO idgen_keeper');
	is($node->draw(tickets(1, 'private')), 2000, 'the next call after a repair succeeds');

	$node->draw(tickets(2));
	$node->sql('CREATE ROLE app');
	$node->fails("SET ROLE app; $_", '42501', qr/GRANT EXECUTE ON FUNCTION ticket_block_remote/, 'no grant here')
	  for tickets(1), $BLOCK;
	$node->sql($GRANT);
	is($node->draw('SET ROLE app; BEGIN READ ONLY;' . tickets(1)), 3, "the manual's grant is enough");
	add_sequence($coordinator, 'whole', 'START 5000 INCREMENT 10');
	is($node->sql("SET ROLE app; SELECT ticket_block_remote('whole')"), '[5000,5001)', 'also for the function that it names');
	is($node->status('failed_renewals'), 0, 'none of this harms the lease');
};

# Adds a database whose owner is no superuser, and has installed idgen.
sub add_tenant
{
	my ($node) = @_;

	$node->sql('CREATE ROLE app; CREATE DATABASE rented OWNER app');
	return $node->sql('SET ROLE app; CREATE EXTENSION idgen', 'rented');
}

# Asks for so many sequences, and leaves each request behind without waiting for it.
sub ask_for_many
{
	my ($node, $count) = @_;

	return $node->psql('rented',
		"SET ROLE app; SET statement_timeout = '2ms';" . join('', map { "SELECT ticket_next('s$_');" } 1 .. $count),
		on_error_stop => 0, stderr => \my $errors);
}

automatic_scenario "a database's owner has no grant" => sub {
	my $node = member('node', office(10));
	my $planted = "FUNCTION ticket_block_remote(text) RETURNS int8range RETURN 'empty'::int8range";
	my $refused = sub {
		$node->fails("SET ROLE app; $_[0]; $_", '42501', qr/permission denied for the coordinator's/, $_[1], 'rented')
		  for tickets(1), $BLOCK;
	};

	add_tenant($node);
	$refused->('', 'after installing idgen');
	$refused->('ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO app; DROP EXTENSION idgen; CREATE EXTENSION idgen',
		'with default privileges');
	$refused->("BEGIN; CREATE SCHEMA app; CREATE $planted; ALTER EXTENSION idgen ADD FUNCTION app.ticket_block_remote(text)",
		'with a namesake in the extension');
	like($node->messages_of("SET ROLE app; $_", 'rented'), qr/ERROR:  (42501|2BP01|42723)/, $_)
	  for "SELECT ticket_block_remote('order_numbers')", 'GRANT EXECUTE ON FUNCTION ticket_block_remote TO app',
	  'ALTER EXTENSION idgen DROP FUNCTION ticket_block_remote', 'DROP FUNCTION ticket_block_remote',
	  'ALTER FUNCTION ticket_block_remote RENAME TO other', "CREATE OR REPLACE $planted",
	  "BEGIN; DROP EXTENSION idgen; CREATE $planted; CREATE EXTENSION idgen";
	is($node->draw(tickets(5)), 1, 'no ticket was taken');
};

automatic_scenario 'another database with the grant, while the coordinator is down' => sub {
	my $coordinator = office(100);
	my $node = member('node', $coordinator);

	add_tenant($node);
	$node->sql($GRANT, 'rented');
	$node->draw(tickets(2));
	$coordinator->stop;

	$node->fails('SET ROLE app;' . tickets(1000), '55006', qr/could not get tickets/, 'it runs out', 'rented');
	is($node->draw(tickets(1)), 3, 'without using up the block of this one');
	ask_for_many($node, 1500);
	is($node->draw(tickets(1)), 4, 'or pushing it out');
};

automatic_scenario 'another database keeps the keeper busy' => sub {
	my $coordinator = office(10);
	my $node = member('node', $coordinator, ttl => '2s');
	my $session = $coordinator->background_psql('postgres');
	my $calls = sub { $coordinator->times_logged(qr/due to lock timeout/) };

	add_tenant($node);
	$node->sql($GRANT, 'rented');
	$node->draw($BLOCK);

	# Each call for one of these takes the keeper 100 ms.
	$coordinator->sql(join '', map { "CREATE SEQUENCE s$_;" } 1 .. 300);
	$session->query_safe(join '', 'BEGIN;', map { "DROP SEQUENCE s$_;" } 1 .. 300);
	ask_for_many($node, 300);

	is($node->messages_of("$BLOCK;" x 3), '', 'this one gets its blocks');
	wait_for_renewal($node);
	cmp_ok($calls->(), '<', 250, 'and the lease is renewed, before the other has had all its calls');
	$session->quit;
};

done_testing();
