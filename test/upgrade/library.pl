# A package upgrade with no restart: a new library meets the old one's memory.
use strict;
use warnings;

use Files;
use Fleet;
use Installation;
use PostgreSQL::Test::Utils;
use Scenario;
use Test::More;

my $RESTART = qr/^Restart the server/;
my %NEW_LIBRARY = ('another version' => 'other-version', 'another size' => 'other-size');

# Each way into shared memory.
my @CALLS = (
	'snowflake_next()', 'snowflake_batch(2)', 'snowflake_after(1)', 'snowflake_time(1)',
	'uuid_v7_next()', 'ulid_next()', 'hlc_next()', 'lamport_next()', "ticket_next('numbers')",
	'idgen_take_over()', 'idgen_switch_machine_id()', 'idgen_accept_layout()', 'idgen_reset_hlc()',
	"idgen_lease_acquire('holder', 'default', '1min')");

sub upgrade_package
{
	my ($kind) = @_;
	return install_library('idgen', $NEW_LIBRARY{$kind});
}

sub upgrade_scenario
{
	my ($name, $body) = @_;

	automatic_scenario $name, $body;
	return restore_installation();
}

upgrade_scenario 'a library with the same shared memory' => sub {
	my $node = server('main');
	my $old = load($node);

	$old->wait_for_ids;
	install_library('idgen', 'same-memory');
	draw_side_by_side($node);
	is($old->stop, '', 'old and new sessions share the generator');
};

for my $kind (sort keys %NEW_LIBRARY)
{
	upgrade_scenario "a library whose memory has $kind" => sub {
		my $node = server('main');
		my $old = load($node);
		my $machine_id = $node->next_machine_id;

		$node->sql("CREATE SEQUENCE numbers; SELECT ticket_next('numbers')");
		$old->wait_for_ids;
		upgrade_package($kind);

		my $wrong_size = $node->pg_version->major >= 19 ? 'created with different size' : 'size is wrong';
		$node->fails("SELECT $_", '55000', qr/version|$wrong_size/, $_)->advises($RESTART) for @CALLS;
		like($node->status('state, detail'), qr/^refusing\|.*Restart the server/s, 'the status says so too');
		is($node->sql("SELECT uuid_v4_opaque() IS NOT NULL, snowflake_time(0, 'default') = '2025-01-01 UTC'"),
			't|t', 'what needs no shared memory works');

		$node->sql("ALTER SYSTEM SET session_preload_libraries = 'idgen'");
		$node->reload_and_wait;
		like($node->messages_of('SELECT'), qr/^WARNING: .*HINT:  Restart the server/s, 'a login only warns');

		$old->wait_for_ids;
		is($old->stop, '', 'old sessions go on');
		$node->restart;
		is($node->next_machine_id, $machine_id, 'a restart cures it');
	};
}

# It stands for a server on which others have used up the spare memory.
sub server_without_room
{
	my (%options) = @_;

	install_library('idgen', 'huge');
	return server('main', %options);
}

sub handle_file
{
	my ($node) = @_;
	return $node->data_dir . '/pg_dynshmem/idgen';
}

# With dynamic_shared_memory_type = mmap.
sub segment_file
{
	my ($node) = @_;
	return $node->data_dir . '/pg_dynshmem/mmap.' . unpack 'L', slurp_file(handle_file($node));
}

sub is_in_main_memory
{
	my ($node) = @_;
	return $node->sql("SELECT count(*) FROM pg_shmem_allocations WHERE name = 'idgen'");
}

upgrade_scenario 'a library that needs more memory than is spare' => sub {
	my $node = server_without_room();

	$node->draw;
	my $old = load($node);
	$old->wait_for_ids;
	draw_side_by_side($node);
	ok(!is_in_main_memory($node), 'loaded on demand, it uses a segment');

	install_library('idgen', 'same-memory');
	draw_side_by_side($node);
	ok(!is_in_main_memory($node), 'and so does a later library that would fit');
	upgrade_package('another version');
	$node->fails('SELECT snowflake_next()', '55000', qr/has version/, 'another version')->advises($RESTART);
	is($old->stop, '', 'old sessions go on');

	install_library('idgen', 'huge');
	$node->append_conf('postgresql.conf', 'shared_preload_libraries = idgen');
	$node->restart;
	$node->draw;
	ok(is_in_main_memory($node), 'preloading reserves the memory');
};

upgrade_scenario 'a segment that is out of reach' => sub {
	my $node = server_without_room(conf => 'dynamic_shared_memory_type = mmap');

	$node->restart;
	unlink handle_file($node);
	chmod 0500, $node->data_dir . '/pg_dynshmem';
	like($node->messages_of('SELECT snowflake_next()'), qr/ERROR:  42501/, 'it cannot be made');
	chmod 0700, $node->data_dir . '/pg_dynshmem';

	replace_file(handle_file($node), '');
	chmod 0400, handle_file($node);
	$node->fails('SELECT snowflake_next()', '42501', qr/could not write file/, 'its handle cannot be saved');
	chmod 0600, handle_file($node);

	$node->draw;
	my $segment = segment_file($node);
	my $old = load($node);
	$old->wait_for_ids;

	# Write-only, so that nothing but care keeps a session from replacing it.
	for my $file (handle_file($node), $segment)
	{
		chmod 0200, $file;
		like($node->messages_of('SELECT snowflake_next()'), qr/ERROR:  42501/, 'an unreadable file is an error');
		chmod 0600, $file;
	}
	draw_side_by_side($node);
	is(segment_file($node), $segment, 'no second segment is made');

	# The size follows the name; see named_memory.c.
	open my $header, '+<:raw', $segment or die "open: $!";
	seek $header, 48, 0;
	print {$header} pack 'Q', 8;
	close $header or die "close: $!";
	$node->fails('SELECT snowflake_next()', '55000', qr/different size/, 'a segment of another size')
	  ->advises($RESTART);
	is($old->stop, '', 'old sessions go on');
};

upgrade_scenario 'a stale handle of a segment' => sub {
	my $node = server_without_room(conf => 'dynamic_shared_memory_type = mmap');

	$node->draw;
	$node->crash_and_start;
	ok($node->draw, 'from before a crash');

	# A session that has run a parallel query keeps a segment for its workers.
	for my $caller ('another session', 'the same session')
	{
		$node->restart;
		my $session = $node->background_psql('postgres');
		my $pattern = $node->data_dir . '/pg_dynshmem/mmap.*';
		my %is_older = map { $_ => 1 } glob $pattern;

		$session->query_safe(
			"SELECT set_config(name, 'on', false) FROM pg_settings
			 WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
			 SELECT count(*) FROM pg_class; RESET ALL");
		my ($other) = grep { !$is_older{$_} } glob $pattern or die 'no segment was made';
		replace_file(handle_file($node), pack 'L', $other =~ /(\d+)$/);

		$caller eq 'the same session' ? $session->query_safe('SELECT uuid_v7_next()') : $node->draw;
		isnt(segment_file($node), $other, "$caller passes over an unrelated segment");
		$session->quit;
	}
};

upgrade_scenario 'a preloaded library' => sub {
	my $node = member('member', coordinator(), conf => 'shared_preload_libraries = idgen');
	my $first = $node->draw;

	upgrade_package('another version');
	$node->sql('SELECT pg_terminate_backend(' . keeper_pid($node) . ', 60000)');
	renew_now($node);
	cmp_ok($node->draw, '>', $first, 'new sessions and keepers run the old one');
};

upgrade_scenario 'a new keeper' => sub {
	my $node = member('member', coordinator());
	my $machine_id = $node->next_machine_id;

	upgrade_package('another version');
	$node->sql('SELECT pg_terminate_backend(' . keeper_pid($node) . ')');
	$node->wait_for_log(qr/shared memory has version .*\n.*HINT:  Restart the server/);
	$node->restart;
	is($node->next_machine_id, $machine_id, 'it asks for a restart, and then resumes its lease');
};

upgrade_scenario 'a new idgen_libpq' => sub {
	my $node = server('main');

	$node->draw;
	install_library('idgen_libpq', 'other-version');
	$node->fails("LOAD 'idgen'; ALTER SYSTEM SET idgen.coordinator = 'host=/nowhere'",
		'55000', qr/idgen_libpq has version/, 'joining a fleet')->advises(qr/restart the server/);
	ok($node->draw, 'an embedded server goes on');
};

upgrade_scenario 'SQL that is newer than the library' => sub {
	my $node = server('main');
	my $remedy = qr/restart the server.*ALTER EXTENSION idgen UPDATE/i;

	$node->draw;
	for my $case ([ idgen_status => '', '' ], [ snowflake_decode => 'bigint,', 1 ])
	{
		my ($function, $parameters, $arguments) = @$case;

		$node->fails(
			"CREATE FUNCTION newer($parameters OUT a text, OUT b text) AS 'idgen', '$function' LANGUAGE C;
			 SELECT newer($arguments)", '55000', qr/does not match/, $function)->advises($remedy);
	}
	$node->sql('ALTER TABLE idgen_catalog.claims RENAME kind TO newer; DELETE FROM idgen_catalog.claims');
	$node->refuses('55000', qr/has been altered/, 'a changed column')->advises($remedy);
};

done_testing();
