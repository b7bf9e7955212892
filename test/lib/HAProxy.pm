# A real HAProxy with the manual's configuration, on a loopback port. It stops
# when the object goes out of scope.
package HAProxy;

use strict;
use warnings;
use parent 'Daemon';

use Carp;
use Files;
use IO::Socket::UNIX;
use Manual;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Wait;

# Takes a name for the log, and the services in the order of the manual's servers.
sub start
{
	my ($class, $name, @services) = @_;
	my $directory = PostgreSQL::Test::Utils::tempdir_short();
	my $log = "$PostgreSQL::Test::Utils::log_path/haproxy_$name.log";
	my $port = PostgreSQL::Test::Cluster::get_free_port();
	my @ports = map { $_->port } @services;
	my ($configuration) = grep { /^listen /m } examples('several-servers', 'Regions behind a load balancer');

	# Only addresses change, and none may be left that leads off this machine.
	for ($configuration)
	{
		croak "the manual's configuration has other addresses than the test expects"
		  if s{^ +stats socket \K\S+}{$directory/admin.sock}mg != 1
		  || s{^ +bind \K\S+}{127.0.0.1:$port}mg != 1
		  || s{^ +server \S+ \K\S+}{'127.0.0.1:' . shift @ports}mge != @services;
	}
	replace_file("$directory/haproxy.cfg", $configuration);

	my $self = $class->spawn($log, 'haproxy', '-db', '-f', "$directory/haproxy.cfg");
	@$self{qw(port socket)} = ($port, "$directory/admin.sock");
	wait_until 'HAProxy listens', sub {
		my $said = slurp_file($log);
		croak "HAProxy did not start: $said" if $said =~ /ALERT/;
		IO::Socket::UNIX->new(Peer => $self->{socket});
	};
	return $self;
}

# A column of "show stat", for the server that is this service.
sub statistic
{
	my ($self, $service, $column) = @_;
	my $socket = IO::Socket::UNIX->new(Peer => $self->{socket}) or croak "HAProxy does not answer: $!";

	print {$socket} "show stat\n";
	my ($titles, @rows) = map { [ split /,/ ] } grep { /,/ } <$socket>;
	my %index = map { $titles->[$_] => $_ } 0 .. $#$titles;
	my ($row) = grep { $_->[ $index{addr} ] eq '127.0.0.1:' . $service->port } @rows;

	return $row->[ $index{$column} ];
}

sub wait_for_status
{
	my ($self, $service, $status) = @_;

	wait_until "HAProxy has a service as $status", sub { $self->statistic($service, 'status') eq $status };
	return;
}

1;
