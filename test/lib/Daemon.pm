# A program that runs beside a test, and stops when the object goes out of scope.
package Daemon;

use strict;
use warnings;

use IPC::Run;

sub spawn
{
	my ($class, $log, @command) = @_;
	return bless { run => IPC::Run::start(\@command, '<' => '/dev/null', '>&' => $log) }, $class;
}

# For a subclass that has set one.
sub port
{
	my ($self) = @_;
	return $self->{port};
}

sub DESTROY
{
	my ($self) = @_;
	local ($?, $@, $!);

	$self->{run}->kill_kill;
	return;
}

1;
