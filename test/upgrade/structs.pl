# Two builds of idgen can meet in one server, and tell each other apart only by
# version numbers. So the structs that they share may change only with those.
use strict;
use warnings;

use Digest::SHA 'sha256_hex';
use PostgreSQL::Test::Utils;
use Test::More;

# When this test fails, raise the version, and add a line.
my %FINGERPRINTS = (
	'SHARED_VERSION 5' => '65877ca8da7fdfb4',
	'REMOTE_VERSION 1' => '4e9ee2b308300cd0');

my %ROOTS = (
	SHARED_VERSION => [qw(Shared KeeperPost DispenserTable)],
	REMOTE_VERSION => [qw(RemoteLibrary)]);

my $source = join '', map { slurp_file($_) =~ s{/\*.*?\*/|\\\n}{}gsr } glob 'src/*/*.[ch]';
my %definitions;

push @{ $definitions{$2} }, $1 while $source =~ /^(typedef (?:struct|enum|union)\b[^;{]*\{.*?^\}) (\w+);/gms;
push @{ $definitions{$1} }, $2 while $source =~ /^#define (\w+)[ \t]+(.*)/gm;
while ($source =~ /^typedef enum\b[^{]*\{(.*?)^\} (\w+);/gms)
{
	my ($members, $type) = ($1, $2);
	push @{ $definitions{$_} }, $type for $members =~ /^\s*(\w+)/gm;
}

# The words of these types, and of all the types and constants that they use.
sub words_of
{
	my ($seen, @names) = @_;
	return map {
		my @words = map { /\w+|\S/g } @{ $definitions{$_} };
		(@words, words_of($seen, @words))
	} grep { $definitions{$_} && !$seen->{$_}++ } @names;
}

for my $name (sort keys %ROOTS)
{
	my $version = "$name $definitions{$name}[0]" =~ s/\s+$//r;

	ok($definitions{$_}, "$_ is found") for @{ $ROOTS{$name} };
	is(substr(sha256_hex(join ' ', words_of({}, @{ $ROOTS{$name} })), 0, 16),
		$FINGERPRINTS{$version}, "the structs are those of $version");
}

done_testing();
