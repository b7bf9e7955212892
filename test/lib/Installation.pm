# Changes idgen's installed files, as a package upgrade does, and puts them back
# when the test ends. Only the private server of scripts/test is touched.
package Installation;

use strict;
use warnings;

use Cwd qw(abs_path);
use Exporter 'import';
use Files;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(install_script install_library restore_installation);

my %original;

sub folder
{
	my ($option) = @_;
	my ($folder) = run_command([ 'pg_config', $option ]);

	BAIL_OUT('this test changes the installation; run it with scripts/test')
	  if index(abs_path($folder), abs_path($ENV{IDGEN_SANDBOX} // '/nowhere') . '/') != 0;
	return $folder;
}

sub install
{
	my ($path, $bytes) = @_;

	$original{$path} = -e $path ? slurp_file($path) : undef if !exists $original{$path};
	return replace_file($path, $bytes);
}

sub install_script
{
	my ($versions, $sql) = @_;
	return install(folder('--sharedir') . "/extension/idgen--$versions.sql", $sql);
}

# Builds test/bin/LIBRARY-VARIANT.so, by its rule in test/tap.mk, and installs it
# in place of LIBRARY.so.
sub install_library
{
	my ($library, $variant) = @_;
	my $built = "test/bin/$library-$variant.so";

	system_or_bail('make', '-s', $built);
	return install(folder('--pkglibdir') . "/$library.so", slurp_file($built));
}

sub restore_installation
{
	defined $original{$_} ? replace_file($_, $original{$_}) : unlink $_ for keys %original;
	%original = ();
	return;
}

END { restore_installation() }

1;
