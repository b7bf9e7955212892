# An error that a server gave, and the steps in its hint. The steps are taken
# from the hint's own text, so a hint that is wrong fails the test.
package Refusal;

use strict;
use warnings;

use Carp;
use ErrorTable;
use Test::More;

# Checks psql's verbose messages against the test, and against the manual.
sub check
{
	my ($class, $messages, $sqlstate, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	my ($message) = $messages =~ /ERROR:  $sqlstate: (.*)/;
	my ($hint) = $messages =~ /ERROR: .*^HINT:  ([^\n]*)/ms;

	ok( defined $message && defined $hint && $messages =~ $pattern,
		"$name: error $sqlstate, with a hint") or diag "got: '$messages'";
	ok( scalar grep({ $_ eq $sqlstate } ErrorTable::sqlstates_of($message // '')),
		"$name: the manual lists it");
	return bless { messages => $messages, hint => $hint // '' }, $class;
}

sub on
{
	my ($self, $node, $database) = @_;
	@{$self}{qw(node database)} = ($node, $database);
	return $self;
}

sub detail
{
	my ($self) = @_;
	return $self->{messages} =~ /^DETAIL:  (.*)/m ? $1 : '';
}

sub hint
{
	my ($self) = @_;
	return $self->{hint};
}

# For a step that the test takes itself. Returns what the pattern captures.
sub advises
{
	my ($self, $pattern) = @_;
	$self->{hint} =~ $pattern
	  or croak "the hint does not match $pattern: '$self->{hint}'";
	return $1;
}

sub pin
{
	my ($self, $machine_id) = @_;
	my $sql = $self->advises(qr/\((LOAD .*? = \.\.\.; .*?\(\))\)/);

	$self->{node}->reload_and_wait($sql =~ s/\.\.\./$machine_id/r);
	return $self;
}

# Returns the function's result.
sub call
{
	my ($self, $function, $argument) = @_;
	my $parameter = defined $argument ? qr/\w+/ : '';

	$self->advises(qr/\bcall \Q$function\E\($parameter\)/);
	return $self->{node}
	  ->sql("SELECT $function(" . ($argument // '') . ')', $self->{database});
}

1;
