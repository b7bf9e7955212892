# The network interfaces that a server sees; see fake_network.c.
package FakeNetwork;

use strict;
use warnings;

use Cwd 'abs_path';
use Files;

sub new
{
	my ($class, $file) = @_;
	return bless { file => $file }, $class;
}

sub library
{
	return abs_path('test/bin/fake_network.so');
}

# For the server's environment.
sub environment
{
	my ($self) = @_;
	return (FAKE_NETWORK_FILE => $self->{file});
}

# Takes a line for each interface. Until the first call, getifaddrs() fails.
sub show
{
	my ($self, @interfaces) = @_;
	return replace_file($self->{file}, join "\n", @interfaces);
}

1;
