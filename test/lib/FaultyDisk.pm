# Makes reads, and the steps of writing the state file, fail or stall; see faulty_disk.c.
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

# A read also takes the end of its file's path, here and below.
sub fail_at
{
	my ($self, $step, $errno, @path) = @_;
	return replace_file($self->{file}, join ' ', $step, $errno, @path);
}

sub hold_at
{
	my ($self, $step, @path) = @_;
	return $self->fail_at($step, 0, @path);
}

sub show_owner
{
	my ($self, $user_id, $path) = @_;
	return $self->fail_at('owner', $user_id, $path);
}

# Returns once a process is held there.
sub stall_at
{
	my ($self, $step, @path) = @_;
	my $sign = "$self->{file}.$step";

	$self->hold_at($step, @path);

	# It may be left from an earlier stall. A held process makes it again.
	unlink $sign;
	return wait_until "a process stalls at $step", sub { -e $sign };
}

sub mend
{
	my ($self) = @_;
	return replace_file($self->{file}, '');
}

1;
