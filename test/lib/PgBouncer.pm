# A real PgBouncer in front of one test server, on a loopback port. It stops
# when the object goes out of scope.
package PgBouncer;

use strict;
use warnings;

use Files;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Wait;

# The settings begin with their section's heading.
sub start
{
	my ($class, $node, $user, $password, $settings) = @_;
	my $directory = PostgreSQL::Test::Utils::tempdir('pgbouncer');
	my $log = $node->logfile =~ s/\.log$/_pgbouncer.log/r;
	my $self = bless { port => PostgreSQL::Test::Cluster::get_free_port() }, $class;

	replace_file("$directory/users", qq{"$user" "$password"\n});
	replace_file("$directory/pgbouncer.ini", <<~"INI");
		[databases]
		postgres = host=127.0.0.1 port=${\ $node->port}
		$settings
		listen_addr = 127.0.0.1
		listen_port = $self->{port}
		unix_socket_dir =
		auth_type = scram-sha-256
		auth_file = $directory/users
		INI

	$self->{run} =
	  IPC::Run::start([ 'pgbouncer', "$directory/pgbouncer.ini" ], '<' => '/dev/null', '>&' => $log);
	wait_until 'PgBouncer listens', sub {
		my $said = slurp_file($log);
		die "PgBouncer did not start: $said" if $said =~ /FATAL/;
		$said =~ /process up/;
	};
	return $self;
}

sub port
{
	my ($self) = @_;
	return $self->{port};
}

sub DESTROY
{
	my ($self) = @_;
	local ($?, $@, $!);

	$self->{run}->kill_kill if $self->{run};
	return;
}

1;
