# The portable edition as a coordinator, which also draws IDs itself.
use strict;
use warnings;

use Fleet;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

# Three automatic machine IDs.
my $SMALL = 'default machine=2';

sub acquire
{
	my ($holder, $more) = @_;
	return "SELECT machine_id FROM idgen_lease_acquire('$holder', '$SMALL', '10min'" . ($more ? ", $more)" : ')');
}

# Returns when the member has a lease from there.
sub send_to
{
	my ($member, $conninfo) = @_;
	my $before = $member->status('last_renewal_at');

	$member->configure(coordinator => $conninfo);
	return $member->wait_for_sql(
		"SELECT last_renewal_at <> '$before' AND last_renewal_error IS NULL FROM idgen_status");
}

automatic_scenario 'members and their coordinator draw through a restart and a restore' => sub {
	my $coordinator = portable_coordinator('coordinator', layout => $SMALL, schema => '"ID gen"');
	my $first = member('first', $coordinator, conf => $THREE_IDS);

	$first->next_id;
	my ($dump) = run_command([ qw(pg_dump -N pg_catalog), $coordinator->connstr('postgres') ]);
	my @members = ($first, member('second', $coordinator, conf => $THREE_IDS));

	draw_side_by_side($coordinator, @members);
	my @machine_ids = map { $_->next_machine_id } @members;

	$coordinator->crash_and_start;
	renew_now($_) for @members;
	draw_side_by_side($coordinator, @members);

	like($first->messages_of("SELECT ticket_next('public.orders')"), qr/0A000.*portable edition/s, 'it has no tickets');
	renew_now($first);

	# The dump has an old token of the first member's, and nothing of the second.
	$coordinator->sql('CREATE DATABASE restored');
	$coordinator->sql("$dump; SELECT \"ID gen\".idgen_lease_hold('10min')", 'restored');
	send_to($_, conninfo_of($coordinator) . ' dbname=restored') for @members;
	is_deeply([ map { $_->next_machine_id } @members ], \@machine_ids, 'the members keep their machine IDs');
	my $own = load($coordinator, databases => ['restored']);
	draw_side_by_side(@members);
	$own->wait_for_ids;
	is($own->stop, '', 'and the restored coordinator draws beside them');
};

automatic_scenario 'leases move from the extension and back' => sub {
	my $extension = coordinator('extension');
	my $portable = portable_coordinator('portable');
	my $member = member('member', $extension);
	my $machine_id = $member->next_machine_id;

	for my $move ([ $extension, $portable ], [ $portable, $extension ])
	{
		my ($from, $to) = @$move;
		my $rows = $from->sql("COPY (SELECT * FROM idgen_leases WHERE kind = 'lease') TO STDOUT");

		$to->sql("DELETE FROM idgen_leases; COPY idgen_leases FROM STDIN;\n$rows\n\\.\n");
		send_to($member, conninfo_of($to));
		is($member->next_machine_id, $machine_id, 'the member reclaims its machine ID');
	}
};

automatic_scenario 'the generator and calls for leases meet' => sub {
	my $node = portable_coordinator('coordinator');
	my $session = $node->background_psql('postgres');
	my $own = "SELECT machine_id FROM idgen_leases WHERE kind = 'embedded' AND valid_until = 'infinity'";

	# Each case starts with no lease, and a generator that has yet to choose.
	my $forget = "DELETE FROM idgen_leases WHERE kind <> 'embedded'; ALTER SEQUENCE idgen_catalog.machine_id RESTART;
		ALTER SEQUENCE idgen_catalog.earlier_machine_ids RESTART; ALTER SEQUENCE idgen_catalog.last_holder RESTART;
		SELECT setval('idgen_catalog.open_tick', -9223372036854775808)";
	my $all = join '; ', map { acquire("holder $_", "machine_id => $_") } 0 .. 2;

	$node->sql(acquire('a') =~ s/\Q$SMALL/default/r);
	is($node->sql($own), '', 'a coordinator that draws no ID takes no machine ID');
	$node->sql("$forget; SELECT idgen_configure(layout => '$SMALL'); $forget");

	$session->query_safe("BEGIN; $all");
	like($node->messages_of('SELECT snowflake_next()'), qr/no machine ID is free/,
		'the generator avoids leases that have yet to commit');
	$session->query_safe('ROLLBACK');

	$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT');
	$node->sql($all);
	$session->query_safe(
		q{DO $$ BEGIN PERFORM snowflake_next(); EXCEPTION WHEN SQLSTATE '55000' THEN END $$; COMMIT});
	is($node->sql($own), '', 'and those that its snapshot hides');

	# No real generator can be made to choose just between a call's pick and its lock, so the test writes the sequence.
	$node->sql($forget);
	$node->sql(
		q{CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$
		  BEGIN PERFORM pg_advisory_xact_lock(1) WHERE NEW.holder = 'late'; RETURN NEW; END $$;
		  CREATE TRIGGER pause BEFORE INSERT ON idgen_catalog.leases FOR EACH ROW EXECUTE FUNCTION pause()});
	$session->query_safe('SELECT pg_advisory_lock(1)');
	my $finish = $node->blocked_sql(acquire('late', 'machine_id => 1'));
	$node->sql("SELECT setval('idgen_catalog.machine_id', 1)");
	$session->query_safe('SELECT pg_advisory_unlock(1)');
	like($finish->(), qr/40001.*own generator/s, 'a lease fails if the generator has got there first');
	$node->sql("DROP FUNCTION pause CASCADE; $forget");

	my $earlier = $node->next_machine_id;
	like($node->messages_of(acquire('a', "machine_id => $earlier")), qr/55006.*this database/s,
		"the generator's machine ID is not lent");
	my $last = $node->next_id;
	$node->sql('SELECT idgen_configure(machine_id => 3); SELECT snowflake_next()');
	is( $node->sql(
			acquire('a', "machine_id => $earlier, clock => now() - interval '5min'") =~
			  s/machine_id/valid_from > snowflake_time($last)/r),
		't', 'an earlier one is, for later ticks');

	$node->sql(
		"INSERT INTO idgen_leases (machine_id, holder, layout, valid_from, valid_until, layout_term, kind)
		 VALUES (3, 'restored', '$SMALL', now(), 'infinity', 0, 'lease')");
	like($node->messages_of($IdgenNode::BURST), qr/55000: machine ID 3 is held/,
		'the generator gives way to a restored lease');
	is($node->sql('SELECT count(DISTINCT layout) FROM idgen_leases'), 1, 'whose layout is made canonical');
	like($node->messages_of('DELETE FROM idgen_leases'), qr/0A000/, 'its own rows cannot be changed');

	$node->sql("DELETE FROM idgen_leases WHERE holder = 'restored'; SELECT idgen_accept_layout('default machine=3')");
	like($node->messages_of(acquire('b')), qr/22023.*fleet's, call idgen_accept_layout/s, 'a new layout ends the old');
	like($node->messages_of('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT idgen_lease_release(gen_random_uuid())'),
		qr/0A000.*READ COMMITTED/s, 'an old snapshot does not pass for the truth');
	$session->quit;
};

automatic_scenario 'many callers, and a role without the right' => sub {
	my $node = portable_coordinator('coordinator', layout => 'default machine=7');
	my $acquire = "SELECT idgen_lease_acquire(gen_random_uuid()::text, 'default machine=7', '10min')";

	$node->draw;
	$node->sql('TRUNCATE idgen_catalog.leases, idgen_catalog.locks; CREATE ROLE other ROLE CURRENT_USER');
	$node->clients_run('eight callers take leases at once', 10, $acquire);
	is($node->sql("SELECT count(*), count(DISTINCT machine_id) FROM idgen_leases WHERE valid_until > now() + '5min'"),
		'81|81', 'each gets a machine ID of its own');

	my $named = "SELECT idgen_lease_acquire('%s', 'default machine=7', '10min', machine_id => 127)";
	like($node->after_commit_of(sprintf($named, 'a'), sprintf($named, 'b')),
		qr/55006/, 'of two that name one, the second waits and is refused');

	like($node->messages_of("SET ROLE other; $_"), qr/42501/, "another role cannot: $_")
	  for $acquire, "SELECT idgen_catalog.take_lock('layout', 0, true)", 'SELECT idgen_catalog.lock_row(127)',
	  'BEGIN; LOCK idgen_catalog.locks IN SHARE MODE', 'DELETE FROM idgen_leases',
	  'CREATE TEMP TABLE t (LIKE idgen_catalog.leases); '
	  . 'CREATE TRIGGER t BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION idgen_catalog.receive_lease()';
	like($node->messages_of('GRANT DELETE ON idgen_leases TO other; SET ROLE other; DELETE FROM idgen_leases'),
		qr/permission denied to change idgen_leases/, 'nor with a grant');
};

done_testing();
