# Changes idgen's installed files, as a package upgrade does, and puts them back
# when the test ends. Only the private server of scripts/test is touched.
package Installation;

use strict;
use warnings;

use Cwd qw(abs_path);
use Exporter 'import';
use File::Basename;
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

# Builds a library with one change to one source file, which the function makes
# in $_, and installs it.
sub install_library
{
	my ($library, $source, $change) = @_;
	my $build = PostgreSQL::Test::Utils::tempdir;

	system_or_bail(qw(cp -Rp Makefile idgen.control src sql test), glob('.built-for-*'), $build);
	local $_ = slurp_file($source);
	$change->() or BAIL_OUT("$source no longer has what this test changes");
	replace_file("$build/$source", $_);
	system_or_bail('make', '-s', '-C', $build, $library);
	return install(folder('--pkglibdir') . '/' . basename($library), slurp_file("$build/$library"));
}

sub restore_installation
{
	defined $original{$_} ? replace_file($_, $original{$_}) : unlink $_ for keys %original;
	%original = ();
	return;
}

END { restore_installation() }

1;
