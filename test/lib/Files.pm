# Writing files that a running server reads.
package Files;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw(replace_file);

# The server never sees half of it.
sub replace_file
{
	my ($path, $bytes) = @_;

	open my $out, '>:raw', "$path.new" or die "open $path.new: $!";
	print {$out} $bytes;
	close $out or die "close $path.new: $!";
	rename "$path.new", $path or die "rename $path.new: $!";
	return;
}

1;
