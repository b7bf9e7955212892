# A wall clock that a test can step under a running server, by libfaketime.
package FakeClock;

use strict;
use warnings;

sub library
{
	my ($path) = grep { -f }
	  glob '/usr/{,local/}lib{,64,/*}/faketime/libfaketime.so.1';
	return $path // die "libfaketime is not installed\n";
}

sub new
{
	my ($class, $file) = @_;
	my $self = bless { file => $file, offset => 0 }, $class;
	$self->step(0);
	return $self;
}

# For the server's environment.
sub environment
{
	my ($self) = @_;
	return (
		LD_PRELOAD => library(),
		FAKETIME_TIMESTAMP_FILE => $self->{file},
		FAKETIME_NO_CACHE => 1,
		FAKETIME_DISABLE_SHM => 1,
		DONT_FAKE_MONOTONIC => 1);
}

sub step
{
	my ($self, $seconds) = @_;
	$self->{offset} += $seconds;

	# The server must never read half a file.
	open my $out, '>', "$self->{file}.new" or die "open: $!";
	printf {$out} "%+.3f\n", $self->{offset};
	close $out or die "close: $!";
	rename "$self->{file}.new", $self->{file} or die "rename: $!";
	return;
}

1;
