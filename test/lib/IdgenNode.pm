# A test server, with the steps that idgen's tests take again and again.
package IdgenNode;

use strict;
use warnings;
use feature 'state';
use parent 'PostgreSQL::Test::Cluster';

use Cwd 'abs_path';
use FakeClock;
use FakeNetwork;
use FaultyDisk;
use Files;
use PostgreSQL::Test::Utils;
use Refusal;
use Test::More;
use Wait;

# An ID in most ticks of a tenth of a second, so that any overlap shows.
our $BURST = 'SELECT snowflake_next() FROM generate_series(1, 100) n
	WHERE n = 1 OR pg_sleep(0.001 + 0 * n) IS NOT NULL';

# Options: fake_clock, fake_network and faulty_disk (booleans), and any scenario.
sub blank
{
	my ($class, $name, %options) = @_;
	my $scenario = $options{scenario};
	my $self = $class->new($scenario ? "$name$scenario->{number}" : $name);

	$self->{idgen_clock} = FakeClock->new($self->basedir . '/clock')
	  if $options{fake_clock};
	$self->{idgen_disk} = FaultyDisk->new($self->basedir . '/disk')
	  if $options{faulty_disk};
	$self->{idgen_network} = FakeNetwork->new($self->basedir . '/network')
	  if $options{fake_network};
	$self->{idgen_scenario} = $scenario;
	push @{ $scenario->{nodes} }, $self if $scenario;
	return $self;
}

# One initdb serves a whole file: a copy takes a fraction of the time. But
# copies accept each other's seals, so there is a second for unrelated servers.
sub template
{
	my ($name) = @_;
	state %templates;
	return $templates{$name} if $templates{$name};

	my $template = $templates{$name} = PostgreSQL::Test::Cluster->new($name);
	$template->init(
		allows_streaming => 'logical',
		extra => [qw(--wal-segsize=1 --encoding=UTF8 --locale=C)]);
	$template->append_conf('postgresql.conf',
		"log_statement = none\nmax_connections = 50\nshared_buffers = 16MB");
	return $template;
}

# Copies the data directory of a stopped server by cp -a.
sub init_by_cp
{
	my ($self, $source) = @_;

	system_or_bail('cp', '-a', $source->data_dir, $self->data_dir);
	mkdir $_ for $self->backup_dir, $self->archive_dir;
	return $self->restore_port;
}

# For a configuration file that came from another server.
sub restore_port
{
	my ($self) = @_;
	return $self->append_conf('postgresql.conf', 'port = ' . $self->port);
}

# More options: conf (text), has_archiving, unrelated (to servers without this
# option), and empty (neither started nor with the extension).
sub create
{
	my ($class, $name, %options) = @_;
	my $self = $class->blank($name, %options);

	$self->init_by_cp(template($options{unrelated} ? 'second_template' : 'template'));
	$self->enable_archiving if $options{has_archiving};
	$self->append_conf('postgresql.conf',
		($options{faulty_disk} ? "fsync = on\n" : '') . ($options{conf} // ''));
	return $self if $options{empty};
	$self->start;
	$self->sql('CREATE EXTENSION idgen');
	return $self;
}

# A server with no data yet, in the same scenario.
sub blank_sibling
{
	my ($self, $name, %options) = @_;
	return ref($self)
	  ->blank($name, %options, scenario => $self->{idgen_scenario});
}

# A copy by pg_basebackup, started. Also takes init_from_backup()'s options.
sub copy
{
	my ($self, $name, %options) = @_;
	my $copy = $self->blank_sibling($name, %options);

	$self->backup($name);
	$copy->init_from_backup($self, $name, %options);
	$copy->start;
	return $copy;
}

# Both servers must be stopped. Returns whether pg_upgrade succeeded.
sub upgrade_from
{
	my ($self, $old) = @_;

	return IPC::Run::run(
		[
			'pg_upgrade', '--no-sync',
			'--old-bindir' => $old->config_data('--bindir'),
			'--new-bindir' => $self->config_data('--bindir'),
			'--old-datadir' => $old->data_dir,
			'--new-datadir' => $self->data_dir,
			'--old-port' => $old->port, '--new-port' => $self->port,
			'--socketdir' => $old->host
		],
		init => sub { chdir $self->basedir or die "chdir: $!" });
}

sub start
{
	my ($self, @options) = @_;
	my @shims = grep { defined } $self->disk, $self->network, $self->clock;

	local %ENV = (%ENV, map { $_->environment } @shims);
	local $ENV{LD_PRELOAD} = join ' ', map { $_->library } @shims;
	return $self->SUPER::start(@options);
}

# The inherited one would leave the shims behind.
sub restart
{
	my ($self) = @_;
	$self->stop;
	return $self->start;
}

# The server's processes are those that work in its data directory.
sub process_ids
{
	my ($self) = @_;
	my $data = abs_path($self->data_dir);

	return map { m{(\d+)} }
	  grep { (readlink($_) // '') eq $data } glob '/proc/[0-9]*/cwd';
}

# kill -9 of the postmaster, and of all else if asked. Returns when all are gone.
sub kill_and_wait
{
	my ($self, %options) = @_;
	my $postmaster = $self->{_pid};

	$self->kill9;
	kill 'KILL', $self->process_ids if $options{everything};
	return wait_until 'the server is gone',
	  sub { !kill(0, $postmaster) && !$self->process_ids };
}

# SIGSTOP for the postmaster, so that it forks no more, and then for the rest.
sub freeze
{
	my ($self) = @_;

	kill 'STOP', $self->{_pid};
	wait_until 'the postmaster has stopped',
	  sub { slurp_file("/proc/$self->{_pid}/stat") =~ /\) T / };
	return kill 'STOP', $self->process_ids;
}

sub thaw
{
	my ($self) = @_;
	return -d $self->data_dir && kill 'CONT', $self->process_ids;
}

sub crash_and_start
{
	my ($self) = @_;
	$self->kill_and_wait;
	return $self->start;
}

sub clock
{
	my ($self) = @_;
	return $self->{idgen_clock};
}

sub disk
{
	my ($self) = @_;
	return $self->{idgen_disk};
}

sub network
{
	my ($self) = @_;
	return $self->{idgen_network};
}

sub state_file
{
	my ($self) = @_;
	return $self->data_dir . '/idgen/state';
}

# A call that hangs fails its test, and does not hold up the others.
sub psql
{
	my ($self, $database, $sql, %options) = @_;
	return $self->SUPER::psql(
		$database, $sql,
		timeout => $PostgreSQL::Test::Utils::timeout_default,
		%options);
}

sub sql
{
	my ($self, $sql, $database) = @_;
	return $self->safe_psql($database // 'postgres', $sql);
}

# Returns a function that waits for the end, and gives all that psql printed.
sub start_psql
{
	my (@arguments) = @_;
	my $output = '';
	my $run = IPC::Run::start(
		[ qw(psql -XAtq), @arguments ],
		'<' => \undef,
		'>&' => \$output,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	return sub { $run->finish; return $output =~ s/\n\z//r };
}

# For a server that may refuse the login. Returns all that psql printed. The SQL
# is an argument, as to write to a psql that has ended would kill the test.
sub try_sql
{
	my ($self, $sql) = @_;
	return start_psql('-c', $sql, $self->connstr('postgres'))->();
}

sub wait_for_sql
{
	my ($self, $sql, $database) = @_;
	return wait_until $sql, sub { $self->sql($sql, $database) eq 't' };
}

# Starts SQL, and returns once it waits for a lock, or meets another condition on
# pg_stat_activity. The result is a function that waits for the end, and gives
# all that psql printed.
sub blocked_sql
{
	my ($self, $sql, $condition) = @_;
	state $count = 0;
	my $name = 'blocked' . ++$count;
	my $finish = start_psql(qw(-v VERBOSITY=verbose -c),
		$sql, $self->connstr('postgres') . " application_name=$name");

	$condition //= "wait_event_type = 'Lock'";
	$self->wait_for_sql(
		"SELECT count(*) = 1 FROM pg_stat_activity
		WHERE application_name = '$name' AND $condition");
	return $finish;
}

# Runs SQL that has to wait for another transaction, which then commits.
# Returns all that psql printed.
sub after_commit_of
{
	my ($self, $first_sql, $waiting_sql) = @_;
	my $first = $self->background_psql('postgres');

	$first->query_safe("BEGIN; $first_sql");
	my $finish = $self->blocked_sql($waiting_sql);
	$first->query_safe('COMMIT');
	$first->quit;
	return $finish->();
}

# Eight clients each run a pgbench script so many times, and none meets an error.
sub clients_run
{
	my ($self, $name, $transactions, $script) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my $file = $self->basedir . '/script';

	replace_file($file, $script);
	return command_like(
		[ qw(pgbench -n -c 8 -j 2 -t), $transactions, '-f', $file, $self->connstr('postgres') ],
		qr/failed transactions: 0 /, $name);
}

# Returns what the server said on stderr, with SQLSTATEs. Any line of output
# that is only a number is taken for an ID.
sub messages_of
{
	my ($self, $sql, $database) = @_;
	my (undef, $stdout, $stderr) =
	  $self->psql($database // 'postgres', "\\set VERBOSITY verbose\n$sql");

	$self->note_ids($stdout =~ /^(\d+)$/mg);
	return $stderr;
}

sub times_logged
{
	my ($self, $pattern) = @_;
	return scalar(() = slurp_file($self->logfile) =~ /$pattern/g);
}

sub restore_dump_of
{
	my ($self, $original) = @_;
	my ($dump) = run_command([ 'pg_dump', $original->connstr('postgres') ]);

	return $self->sql($dump);
}

# A database with idgen, which a role of the same name owns and has set up.
sub create_tenant
{
	my ($self, $name, %options) = @_;

	$self->sql("CREATE ROLE $name LOGIN; CREATE DATABASE $name OWNER $name");
	$self->as_owner($name, 'CREATE EXTENSION idgen') if !$options{empty};
	return $name;
}

sub owner_connstr
{
	my ($self, $tenant) = @_;
	return $self->connstr($tenant) . " user=$tenant";
}

sub as_owner
{
	my ($self, $tenant, $sql) = @_;
	local $ENV{PGUSER} = $tenant;
	return $self->sql($sql, $tenant);
}

# Enters IDs in the scenario's ledger, and returns them.
sub note_ids
{
	my ($self, @ids) = @_;
	$self->{idgen_scenario}{ledger}->add(@ids) if $self->{idgen_scenario};
	return @ids;
}

# Runs SQL that prints IDs, by default a burst of them. Returns the first.
sub draw
{
	my ($self, $sql, $database) = @_;
	my @ids = $self->note_ids(split ' ', $self->sql($sql // $BURST, $database));

	return $ids[0] // die 'no ID was drawn';
}

# Like draw(), at this Unix time. It connects first, so that the burst begins
# on time and runs into the ticks of an earlier one.
sub draw_at
{
	my ($self, $time, $sql) = @_;
	my $session = $self->background_psql('postgres');

	# After a step back, the session could not tell how fresh its settings are.
	$session->query_safe("LOAD 'idgen'") if !$self->isa('Portable');
	$self->clock->set($time);
	my @ids = $self->note_ids(split ' ', scalar $session->query($sql // $BURST));
	$session->quit;
	return $ids[0] // die 'no ID was drawn';
}

sub next_id
{
	my ($self, $database) = @_;
	return $self->draw('SELECT snowflake_next()', $database);
}

sub machine_id_of
{
	my ($self, $id, $database) = @_;
	return $self->sql("SELECT machine_id FROM snowflake_decode($id)", $database);
}

sub next_machine_id
{
	my ($self, $database) = @_;
	return $self->machine_id_of($self->next_id($database), $database);
}

# In Unix seconds, for the fake clock.
sub time_of
{
	my ($self, $id) = @_;
	return $self->sql("SELECT extract(epoch FROM snowflake_time($id))");
}

sub status
{
	my ($self, $columns, $database) = @_;
	return $self->sql("SELECT $columns FROM idgen_status", $database);
}

# Returns once every session has been told to reload, by this SQL if given.
sub reload_and_wait
{
	my ($self, $sql) = @_;
	my $loaded = $self->sql('SELECT pg_conf_load_time()');

	$self->sql($sql // 'SELECT pg_reload_conf()');
	return $self->wait_for_sql("SELECT pg_conf_load_time() <> '$loaded'");
}

# Sets idgen.NAME in the way that the hints give. Undef resets it.
sub configure
{
	my ($self, %settings) = @_;
	for my $name (sort keys %settings)
	{
		my $value = defined $settings{$name} ? "'$settings{$name}'" : 'DEFAULT';
		$self->sql("LOAD 'idgen'; ALTER SYSTEM SET idgen.$name = $value");
	}
	return $self->reload_and_wait;
}

# The SQL meets an error that the manual lists. Returns it as a Refusal.
sub fails
{
	my ($self, $sql, $sqlstate, $pattern, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return Refusal->check($self->messages_of($sql, $database),
		$sqlstate, $pattern, $name)->on($self, $database);
}

# The status foretells the refusal, and a call for IDs meets it.
sub refuses
{
	my ($self, $sqlstate, $pattern, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	like($self->status('state, detail', $database),
		qr/^refusing\|.*$pattern/s, "$name: status");
	return $self->fails($BURST, $sqlstate, $pattern, $name, $database);
}

1;
