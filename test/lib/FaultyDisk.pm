# Makes the steps of writing the state file fail or stall; see faulty_disk.c.
package FaultyDisk;

use strict;
use warnings;

use Cwd 'abs_path';
use Files;
use Wait;

# In the order in which a write takes them.
sub steps
{
	return qw(write file_flush rename folder_flush);
}

sub new
{
	my ($class, $file) = @_;
	return bless { file => $file }, $class;
}

sub library
{
	return abs_path('test/bin/faulty_disk.so');
}

# For the server's environment.
sub environment
{
	my ($self) = @_;
	return (FAULTY_DISK_FILE => $self->{file});
}

sub fail_at
{
	my ($self, $step, $errno) = @_;
	return replace_file($self->{file}, "$step $errno");
}

sub hold_at
{
	my ($self, $step) = @_;
	return replace_file($self->{file}, "$step 0");
}

# Returns once a write is held there.
sub stall_at
{
	my ($self, $step) = @_;

	$self->hold_at($step);
	return wait_until "a write stalls at $step",
	  sub { -e "$self->{file}.$step" };
}

sub mend
{
	my ($self) = @_;
	return replace_file($self->{file}, '');
}

1;
