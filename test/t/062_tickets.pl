# Tickets from a sequence on the same server.
use strict;
use warnings;

use Files;
use Manual;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $TICKETS = "SELECT ticket_next('numbers') FROM generate_series(1, 25)";
my $BLOCK = "SELECT generate_series(lower(block), upper(block) - 1) FROM ticket_block('numbers') block";

sub ticket_server
{
	my ($size, %options) = @_;
	my $node = server('main', %options);

	$node->sql("CREATE SEQUENCE numbers INCREMENT BY $size");
	return $node;
}

automatic_scenario 'many clients' => sub {
	my $node = ticket_server(7);
	my $load = load($node, clients => 8, sql => [$TICKETS]);

	$load->wait_for_ids(100);
	is($load->stop, '', 'tickets rise');
	is($node->draw($TICKETS), 1 + map({ @$_ } $load->ids), 'and have no gap');
};

automatic_scenario 'a subscriber takes over the sequence' => sub {
	my $publisher = ticket_server(100, conf => 'wal_level = logical');

	$publisher->draw($TICKETS) for 1 .. 6;
  SKIP:
	{
		skip 'sequences are replicated from PostgreSQL 19 on', 1 if $publisher->pg_version->major < 19;
		my $subscriber = server('subscriber');
		my $source = $publisher->connstr . ' dbname=postgres';
		my $SYNCHRONIZED = "SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel";

		# The subscriber has a block in hand, which the publisher has served too.
		$subscriber->sql("CREATE SEQUENCE numbers INCREMENT BY 100; $TICKETS");
		$publisher->sql('CREATE PUBLICATION numbers FOR ALL SEQUENCES');
		$subscriber->sql("CREATE SUBSCRIPTION numbers CONNECTION '$source' PUBLICATION numbers");
		$subscriber->wait_for_sql($SYNCHRONIZED);
		is($subscriber->draw("SELECT ticket_next('numbers')"), 202, "it goes on after the publisher's block");
	}
};

automatic_scenario 'whole blocks, nextval() and new sizes, all at once' => sub {
	my $node = ticket_server(100);
	my $load = load($node, clients => 6, sql => [ $TICKETS, $BLOCK, "SELECT nextval('numbers')" ]);

	for my $size (1, 300, 2, 50)
	{
		$load->wait_for_ids(10);
		$node->sql("ALTER SEQUENCE numbers INCREMENT BY $size");
		$node->sql('BEGIN; ALTER SEQUENCE numbers RESTART; ROLLBACK');
	}
	$load->wait_for_ids(10);
	is($load->stop, '', 'all rise');
};

# Nothing else may flush the WAL for us.
my $LAZY = "wal_writer_delay = 10s\nwal_writer_flush_after = 1GB\nbgwriter_delay = 10s
	synchronous_commit = off\nautovacuum = off";

for my $case ([ ticket_next => $TICKETS ], [ ticket_block => $BLOCK ])
{
	my ($function, $sql) = @$case;

	automatic_scenario "a rollback and a crash after $function" => sub {
		my $node = ticket_server(10, conf => $LAZY);

		for my $before ('', "SELECT WHERE nextval('numbers') < 0;")
		{
			$node->sql('CHECKPOINT');
			my $writer = $node->sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
			kill 'STOP', $writer or die "kill: $!";

			my $last = $node->draw("BEGIN; $before $sql; ROLLBACK");
			$node->kill_and_wait(everything => 1);
			$node->start;
			cmp_ok($node->draw($sql), '>', $last, 'they leave a gap');
		}
	};
}

# After each of these, nextval() alone would write no WAL, and repeat its values.
my %relogged = (
	'ALTER SEQUENCE ... START' => [ 'ALTER SEQUENCE numbers START 7', 'postgres' ],
	'SET LOGGED' => [ 'ALTER SEQUENCE numbers SET UNLOGGED; ALTER SEQUENCE numbers SET LOGGED', 'postgres' ],
	'CREATE DATABASE' => [ 'CREATE DATABASE other TEMPLATE postgres', 'other' ]);

for my $name (sort keys %relogged)
{
	my ($change, $database) = @{ $relogged{$name} };

	automatic_scenario "a crash after $name" => sub {
		my $node = ticket_server(10);

		$node->draw($TICKETS);
		$node->sql($change);
		my $last = $node->draw($TICKETS, $database);
		$node->crash_and_start;
		cmp_ok($node->draw($TICKETS, $database), '>', $last, 'it leaves a gap');
	};

	automatic_scenario "a failover after $name" => sub {
		my $primary = ticket_server(10);
		my $standby = $primary->copy('standby', has_streaming => 1);

		$primary->draw($TICKETS);
		$primary->sql($change);
		my $last = $primary->draw($TICKETS, $database);
		$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
		$primary->stop('immediate');
		$standby->promote;
		cmp_ok($standby->draw($TICKETS, $database), '>', $last, 'it leaves a gap');
	};
}

# ticket_block() logs the page with a log_cnt of 0, and nextval() then logs it ahead again.
automatic_scenario 'replay that ends between the two WAL records of a block' => sub {
	my $node = ticket_server(10, conf => 'wal_keep_size = 64MB');

	$node->backup('early');
	$node->draw($TICKETS);
	my $taken = $node->sql('SELECT last_value FROM numbers');
	my $from = $node->lsn('insert');
	$node->sql($BLOCK);

	my ($wal) = run_command(
		[ 'pg_waldump', '--path', $node->data_dir, '--start', $from, '--end', $node->lsn('flush'), '--rmgr', 'Generic' ]);
	my ($image) = $wal =~ /lsn: (\S+),/ or die "the page was not logged: $wal";

	my $copy = $node->blank_sibling('copy');
	$copy->init_from_backup($node, 'early', has_streaming => 1);
	$copy->append_conf('postgresql.conf', "recovery_target_lsn = '$image'\nrecovery_target_action = promote");
	$copy->start;
	$copy->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or die 'it was not promoted';
	is($copy->sql('SELECT last_value, log_cnt FROM numbers'), "$taken|0", 'it leaves the last value that was taken');
	is($copy->draw($TICKETS), $taken + 1, 'and tickets go on from there');
};

automatic_scenario 'kill -9 of one backend' => sub {
	my $node = ticket_server(1000, conf => 'restart_after_crash = on');
	my $load = load($node, clients => 4, sql => [$TICKETS]);

	$load->wait_for_ids(20);
	kill 'KILL', $node->sql("SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'load'");
	$node->wait_for_log(qr/reinitializing.*ready to accept connections/s);
	$load->wait_for_ids(20);
	is($load->stop, 'lost', 'tickets go on rising from new shared memory');
};

automatic_scenario 'open transactions' => sub {
	my $node = ticket_server(10);
	my $session = $node->background_psql('postgres');

	$node->note_ids(split ' ', scalar $session->query_safe("BEGIN; $TICKETS; $BLOCK;"));
	ok($node->draw("$TICKETS; $BLOCK"), 'one that has taken blocks holds up nobody');
	$session->query_safe('COMMIT; BEGIN; DROP SEQUENCE numbers;');
	like($node->messages_of("SET statement_timeout = '100ms'; $TICKETS"),
		qr/ERROR:  57014/, 'a call waits for one that drops the sequence, and can be cancelled');

	my $finish = $node->blocked_sql("SELECT ticket_next('numbers')");
	$session->query_safe('CREATE SEQUENCE numbers START 5000; COMMIT;');
	is($finish->(), 5000, 'and then gets a ticket of the new one');
	$session->quit;
};

automatic_scenario 'more sequences than cache entries' => sub {
	my $node = ticket_server(1000, faulty_disk => 1, conf => 'fsync = off');
	my $load = load($node, sql => [$TICKETS]);

	$load->wait_for_ids;
	$node->sql("SELECT format('CREATE SEQUENCE s%s START %s INCREMENT 100', n, n * 1e12)
		FROM generate_series(1, 1100) n \\gexec");
	$node->draw("SELECT ticket_next('s' || n) FROM generate_series(1, 1100) n, generate_series(1, 2) ORDER BY n")
	  for 1 .. 2;
	cmp_ok($node->draw("SELECT ticket_next('s1')") % 1e12, '>', 100, 'the oldest has lost its block');
	$load->wait_for_ids;
	is($load->stop, '', 'a busy one goes on');

	my $crowd = "SELECT count(ticket_next('s' || n)) FROM generate_series(1, 1100) n";
	my @tickets = $node->note_ids(split ' ', $node->sql(
		"SELECT ticket_next('numbers') FROM generate_series(1, 2) turn WHERE turn = 1 OR ($crowd WHERE turn > 0) > 0"));
	is($tickets[1], $node->sql('SELECT last_value - 999 FROM numbers'),
		'a statement whose cache entry has gone to another sequence takes a new block');

	# A call has its cache entry before it reads the sequence, which a restart drops from the buffers.
	my $file = $node->sql("SELECT pg_relation_filepath('numbers')");
	$node->restart;
	$node->disk->hold_at('read', $file);
	my $finish = $node->blocked_sql("SELECT ticket_next('numbers')", "state = 'active'");
	$node->disk->stall_at('read', $file);
	$node->sql($crowd);
	$node->disk->mend;
	is(($node->note_ids($finish->()))[0], $tickets[1] + 2000, 'so does a call that loses it halfway');
	is( $node->sql("SELECT count(*) FROM generate_series(1, 1100) n WHERE div(ticket_next('s' || (1101 - n)), 1e12) <> 1101 - n"),
		0, 'and no other sequence gets its tickets');
};

automatic_scenario 'other databases use many sequences' => sub {
	my $node = ticket_server(1000, conf => "fsync = off\ndynamic_shared_memory_type = mmap");
	my $memory = "SELECT sum((pg_stat_file('pg_dynshmem/' || name)).size) FROM pg_ls_dir('pg_dynshmem') name";
	my @sizes;

	$node->draw($TICKETS);
	$node->sql('CREATE ROLE tenant; CREATE DATABASE pattern OWNER tenant');
	$node->sql("SET ROLE tenant; CREATE EXTENSION idgen;
		SELECT format('CREATE SEQUENCE s%s INCREMENT 100', n) FROM generate_series(1, 1100) n \\gexec", 'pattern');
	for (1 .. 5)
	{
		$node->sql('CREATE DATABASE rented TEMPLATE pattern OWNER tenant');
		is($node->sql("SET ROLE tenant; SELECT sum(ticket_next('s' || n)) FROM generate_series(1, 1100) n",
			'rented'), 1100, 'a new database starts its sequences');
		is($node->sql("SELECT ticket_next('s1100') FROM generate_series(1, 2)", 'rented'), "2\n3", 'and goes on');
		$node->sql('DROP DATABASE rented');
		push @sizes, $node->sql($memory);
	}
	is($node->draw($TICKETS), 26, 'this one has kept its block');
	is($sizes[-1], $sizes[0], "a dropped database's memory is used again");
};

automatic_scenario 'a sequence whose page is zeroed' => sub {
	my $node = ticket_server(10);
	my $file = $node->data_dir . '/' . $node->sql("SELECT pg_relation_filepath('numbers')");

	$node->draw($TICKETS);
	$node->stop;
	replace_file($file, "\0" x -s $file);
	$node->start;
	$node->fails($_, 'XX001', qr/"numbers" is damaged/, 'it does not start again')->advises(qr/^Drop it/)
	  for $TICKETS, $BLOCK;
	$node->sql('DROP SEQUENCE numbers; CREATE SEQUENCE numbers START 1000');
	is($node->draw($TICKETS), 1000, 'a new one works');
};

automatic_scenario 'a database made from a template, and a dump' => sub {
	my $node = ticket_server(1000);
	my $dump = $node->basedir . '/dump';

	$node->draw($TICKETS);
	$node->sql('CREATE DATABASE other TEMPLATE postgres');
	is($node->sql("SELECT ticket_next('numbers')", 'other'), 1002, 'it does not share the block');
	is($node->draw($TICKETS), 26, 'which the original still has');

	system_or_bail('pg_dump', '--no-sync', "--file=$dump", $node->connstr('postgres'));
	$node->sql('CREATE DATABASE restored');
	$node->sql(slurp_file($dump), 'restored');
	is($node->draw($TICKETS, 'restored'), 1002, 'a restore goes on after it');
};

automatic_scenario 'failovers' => sub {
	my $primary = ticket_server(10);
	my ($current, $lagging) = map { $primary->copy($_, has_streaming => 1) } qw(current lagging);

	$current->fails($TICKETS, '25006', qr/during recovery/, 'a standby');
	$lagging->stop;
	my $first = $primary->draw("BEGIN; $TICKETS; ROLLBACK");
	$primary->wait_for_catchup($current, 'replay', $primary->lsn('flush'));
	$primary->stop('immediate');
	$current->promote;
	ok($current->draw($TICKETS), 'one that has caught up goes on');

	$lagging->start;
	$lagging->promote;
	is($lagging->sql("SELECT ticket_next('numbers')"), $first, 'one that lags repeats, as the manual says');
	$lagging->sql("SELECT setval('numbers', 100000)");
	is($lagging->draw($TICKETS), 100001, 'unless it is moved forward');
};

my $WAITS_FOR_STANDBY = "wait_event = 'SyncRep'";

# Returns a primary, and its standby, which has confirmed all there is.
sub synchronous_pair
{
	my ($size) = @_;
	my $primary = ticket_server($size);
	my $standby = $primary->copy('standby', has_streaming => 1);

	$primary->sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
	$primary->restart;
	$primary->sql('CREATE TABLE confirmed ()');
	return $primary, $standby;
}

# The transactions roll back, so no commit waits. Whatever they print enters the ledger.
for my $case ([ ticket_next => $TICKETS ], [ ticket_block => $BLOCK ])
{
	my ($function, $sql) = @$case;

	automatic_scenario "$function and a failover to a synchronous standby" => sub {
		my ($primary, $standby) = synchronous_pair(10);
		my $impatient = "SET statement_timeout = '200ms'; BEGIN; $sql; ROLLBACK";

		$primary->draw("BEGIN; $sql; ROLLBACK");
		$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
		my $logged = $standby->sql('SELECT last_value FROM numbers');
		$standby->stop;

		# The next block here is then the one that the standby would start with.
		$primary->sql("SET synchronous_commit = local; SELECT setval('numbers', $logged)");
		like($primary->messages_of($impatient), qr/ERROR:  57014/, 'a call waits for the standby, until its time-out');

		# Not for the ledger: this session has given up the promise.
		ok($primary->sql("SET synchronous_commit = local; $sql"), 'one that does not ask for the standby goes on');
		like($primary->messages_of($impatient), qr/ERROR:  57014/, 'but the others still wait');

		$primary->stop('immediate');
		$standby->start;
		$standby->promote;
		ok($standby->draw($sql), 'the standby repeats nothing that they were given');
	};
}

automatic_scenario 'what ends the wait for a synchronous standby' => sub {
	my ($primary, $standby) = synchronous_pair(10);
	my $wait = sub { $primary->blocked_sql("BEGIN; SELECT ticket_next('numbers'); ROLLBACK", $WAITS_FOR_STANDBY) };

	$standby->stop;
	my $finish = $wait->();
	is($primary->draw("SET synchronous_commit = off; SELECT ticket_next('numbers')"), 2, 'it holds up nobody else');
	$primary->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE $WAITS_FOR_STANDBY");
	like($finish->(), qr/\AERROR:  57014/, 'a cancel, which serves nothing');

	$finish = $wait->();
	$standby->start;
	is($finish->(), 3, "the standby's return");

	$standby->stop;
	is($primary->draw("SELECT ticket_next('numbers')"), 4, 'a block that it has confirmed needs no wait');
	$primary->sql("SET synchronous_commit = off; SELECT setval('numbers', 100)");
	$finish = $wait->();
	$primary->sql('ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()');
	is($finish->(), 101, 'a reload that names no standby');
};

# A statement looks the sequence up once, and then takes whatever block is in the cache.
automatic_scenario 'a block that no synchronous standby has, in the middle of a statement' => sub {
	my ($primary, $standby) = synchronous_pair(10);
	my $other = $primary->background_psql('postgres');

	$other->query_safe('SET synchronous_commit = off; SELECT pg_advisory_lock(1)');
	my $finish = $primary->blocked_sql(
		"BEGIN; SELECT ticket_next('numbers') FROM generate_series(1, 2) turn
		 WHERE turn = 1 OR pg_advisory_lock(turn - 1) IS NOT NULL; ROLLBACK");
	$standby->stop;
	$other->query_safe("SELECT setval('numbers', 1000); SELECT ticket_next('numbers'); SELECT pg_advisory_unlock(1)");
	$other->quit;
	$primary->wait_for_sql("SELECT count(*) = 1 FROM pg_stat_activity WHERE $WAITS_FOR_STANDBY");
	$standby->start;
	is(join(' ', $primary->note_ids(split ' ', $finish->())), '1 1002', 'its ticket waits too');
};

automatic_scenario 'two independent allocators, by the manual' => sub {
	my $recipe = examples('other-ids', 'Two independent allocators');
	my @nodes = map { server($_) } qw(even odd);

	$nodes[$_]->sql($recipe =~ s/\+ 0\)/+ $_)/r) for 0, 1;
	is(load_side_by_side(\@nodes, sql => ['INSERT INTO photos DEFAULT VALUES RETURNING id']),
		'', 'they draw side by side');
};

done_testing();
