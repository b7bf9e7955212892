# PostgreSQL nodes under Patroni, each with a member of etcd, on loopback ports.
# They run for as long as this object lives.
package Patroni;

use strict;
use warnings;

use Cwd 'abs_path';
use Files;
use HTTP::Tiny;
use IdgenNode;
use IPC::SysV 'IPC_RMID';
use JSON::PP;
use Manual;
use POSIX ();
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Wait;

my $LOOPBACK = '127.0.0.1';

sub free_address
{
	return "$LOOPBACK:" . PostgreSQL::Test::Cluster::get_free_port();
}

# Patroni detaches postgres, so only the working directory ties them together.
sub process_ids
{
	my ($directory) = @_;
	return map { m{(\d+)} }
	  grep { (readlink($_) // '') =~ m{^\Q$directory\E(/| \(deleted\)|$)} }
	  glob '/proc/[0-9]*/cwd';
}

sub kill_all_in
{
	my ($directory) = @_;
	my $pid_file = "$directory/pgdata/postmaster.pid";
	my $lock = eval { slurp_file($pid_file) } // '';

	wait_until "nothing runs in $directory",
	  sub { !kill 'KILL', process_ids($directory) };

	# A killed postmaster leaves these behind.
	shmctl $1, IPC_RMID, 0 if $lock =~ /^ *\d+ +(\d+)$/m;
	unlink $pid_file;
	return;
}

# A process that cleans up when the handle closes, so even if the test is
# killed. Closing the handle waits for it.
sub start_guard
{
	my @directories = @_;

	# The guard is born deaf to what interrupts the test.
	local @SIG{qw(INT QUIT TERM HUP)} = ('IGNORE') x 4;
	my $pid = open(my $guard, '|-') // die "fork: $!";    ## no critic (ProhibitTwoArgOpen)
	return $guard if $pid;

	setpgrp;
	sysread STDIN, my $nothing, 1;
	eval { kill_all_in($_); 1 } or warn $@ for @directories;
	POSIX::_exit(0);
}

# Takes the names of the nodes, and starts only etcd.
sub new
{
	my ($class, @names) = @_;
	my $self = bless { nodes => [ map { IdgenNode->blank($_) } @names ] }, $class;

	for my $node ($self->nodes)
	{
		$self->{etcd}{ $node->name } = {
			directory => abs_path(PostgreSQL::Test::Utils::tempdir('etcd')),
			log => $node->logfile =~ s/\.log$/_etcd.log/r,
			clients => free_address(),
			peers => free_address()
		};
	}
	$self->{guard} =
	  start_guard(map { (abs_path($_->basedir), $self->etcd_of($_)->{directory}) } $self->nodes);
	$self->start_etcd($self->nodes);
	return $self;
}

sub etcd_of
{
	my ($self, $node) = @_;
	return $self->{etcd}{ $node->name };
}

# Starts these nodes' members. They are healthy only once a majority runs.
sub start_etcd
{
	my ($self, @nodes) = @_;
	my $cluster = join ',', map { $_->name . '=http://' . $self->etcd_of($_)->{peers} } $self->nodes;

	for my $node (@nodes)
	{
		my $member = $self->etcd_of($node);
		my ($clients, $peers) = map { "http://$_" } @$member{qw(clients peers)};

		$self->spawn(
			@$member{qw(directory log)},
			'etcd', '--name=' . $node->name, '--data-dir=data',
			"--listen-client-urls=$clients", "--advertise-client-urls=$clients",
			"--listen-peer-urls=$peers", "--initial-advertise-peer-urls=$peers",
			"--initial-cluster=$cluster");
	}
	for my $member (map { $self->etcd_of($_) } @nodes)
	{
		$self->await('etcd is up', sub { get("http://$member->{clients}/health") });
	}
	return;
}

# The node whose member leads etcd.
sub etcd_leader
{
	my ($self) = @_;
	my $leads = sub { fetch("http://$_[0]{clients}/metrics")->{content} =~ /^etcd_server_is_leader 1$/m };
	my $found;

	$self->await('etcd has a leader', sub { ($found) = grep { $leads->($self->etcd_of($_)) } $self->nodes });
	return $found;
}

sub nodes
{
	my ($self) = @_;
	return @{ $self->{nodes} };
}

sub spawn
{
	my ($self, $directory, $log, @command) = @_;
	my $pid = fork // die "fork: $!";

	if ($pid == 0)
	{
		# These would override the configuration, and could lead to another cluster.
		delete @ENV{ grep { /^(PATRONI|ETCD)_|_proxy$/i } keys %ENV };
		open(STDIN, '<', '/dev/null')
		  && open(STDOUT, '>>', $log)
		  && open(STDERR, '>&', \*STDOUT)
		  && chdir($directory)
		  && exec @command;
		warn "cannot run $command[0]: $!";
		POSIX::_exit(1);
	}
	$self->{running}{$log} = $pid;
	return;
}

# Like wait_until(), but gives up at once if a program has ended.
sub await
{
	my ($self, $what, $condition) = @_;

	return wait_until $what, sub {
		waitpid($self->{running}{$_}, POSIX::WNOHANG) and die "a program ended; see $_"
		  for keys %{ $self->{running} };
		return $condition->();
	};
}

sub fetch
{
	my ($url) = @_;
	return HTTP::Tiny->new(map { $_ => undef } qw(proxy http_proxy https_proxy))->get($url);
}

# Returns the decoded answer, or undef for any status but success.
sub get
{
	my ($url) = @_;
	my $response = fetch($url);

	return $response->{success} ? decode_json($response->{content}) : undef;
}

sub ask
{
	my ($self, $node, $path) = @_;
	return get("http://$self->{api}{ $node->name }/$path");
}

# The manual's own settings, so they are what is tested. A leader key of 20
# seconds is the shortest that later versions of Patroni allow.
sub bootstrap_settings
{
	my ($manual) = grep { /^bootstrap:\n  dcs:\n/ }
	  examples('several-servers', 'Keeping the coordinator available')
	  or die 'the manual has no settings for Patroni';

	return $manual . <<~'YAML';
		    ttl: 20
		    loop_wait: 1
		    retry_timeout: 9
		  initdb: [no-sync, {wal-segsize: '1'}, {encoding: UTF8}, {locale: C}]
		YAML
}

# Only the private socket is trusted, as any user can reach a loopback port.
sub start_node
{
	my ($self, $node) = @_;
	my $directory = abs_path($node->basedir);
	my $api = $self->{api}{ $node->name } //= free_address();
	my $address = "$LOOPBACK:" . $node->port;
	my ($name, $sockets) = ($node->name, $node->host);
	my $etcd = join ',', map { $self->etcd_of($_)->{clients} } $self->nodes;
	my $bindir = $node->config_data('--bindir');
	my $superuser = $ENV{PGUSER} // getpwuid $>;
	my $password = $self->{password} //= random_password();

	replace_file("$directory/patroni.yml", bootstrap_settings() . <<~"YAML");
		scope: idgen
		name: $name
		etcd3: {hosts: '$etcd'}
		restapi: {listen: '$api', connect_address: '$api'}
		watchdog: {mode: 'off'}
		postgresql:
		  listen: '$address'
		  connect_address: '$address'
		  use_unix_socket: true
		  bin_dir: '$bindir'
		  data_dir: '$directory/pgdata'
		  pgpass: '$directory/pgpass'
		  basebackup: [no-sync, {checkpoint: fast}]
		  authentication:
		    superuser: {username: '$superuser'}
		    replication: {username: replicator, password: '$password'}
		  pg_hba:
		    - local all all trust
		    - local replication all trust
		    - host replication replicator $LOOPBACK/32 scram-sha-256
		    - host all idgen_keeper $LOOPBACK/32 scram-sha-256
		  parameters:
		    unix_socket_directories: '$sockets'
		    dynamic_shared_memory_type: mmap
		    shared_buffers: 16MB
		    fsync: 'off'
		YAML
	return $self->spawn($directory, $node->logfile, 'patroni', 'patroni.yml');
}

sub random_password
{
	return join '', map { ('a' .. 'z')[ rand 26 ] } 1 .. 20;
}

# Waits until one of these nodes has a role, by Patroni's health check of that
# name: primary, synchronous or asynchronous. Returns the node.
sub wait_for_role
{
	my ($self, $role, @nodes) = @_;
	my $found;

	$self->await("a node is $role",
		sub { ($found) = grep { $self->ask($_, $role) } @nodes });
	return $found;
}

# Gives idgen_keeper a password. Returns a conninfo for the nodes, leader first.
sub admit_keeper
{
	my ($self, $leader, @nodes) = @_;
	my $passfile = abs_path($leader->basedir) . '/keeper.pgpass';
	my $password = random_password();

	$leader->sql("ALTER ROLE idgen_keeper PASSWORD '$password'");
	replace_file($passfile, "*:*:*:idgen_keeper:$password\n");
	chmod 0600, $passfile or die "chmod $passfile: $!";
	return sprintf 'host=%s port=%s dbname=postgres user=idgen_keeper passfile=%s',
	  join(',', ($LOOPBACK) x (1 + @nodes)), join(',', map { $_->port } $leader, @nodes),
	  $passfile;
}

# kill -9 of Patroni and all of its PostgreSQL. Returns when they are gone.
sub kill_node
{
	my ($self, $node) = @_;
	my $patroni = delete $self->{running}{ $node->logfile };

	kill 'KILL', $patroni;
	kill_all_in(abs_path($node->basedir));
	waitpid $patroni, 0;
	return;
}

# The same with the node's member of etcd, as when their machine is lost.
sub kill_machine
{
	my ($self, $node) = @_;
	my $etcd = delete $self->{running}{ $self->etcd_of($node)->{log} };

	kill 'KILL', $etcd;
	$self->kill_node($node);
	waitpid $etcd, 0;
	return;
}

1;
