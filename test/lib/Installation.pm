# Changes idgen's installed files, as a package upgrade does, and puts them back
# when the test ends. Only the private server of scripts/test is touched.
package Installation;

use strict;
use warnings;

use Cwd qw(abs_path);
use Exporter 'import';
use File::Basename;
use File::Find;
use Files;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(install_script install_library install_package restore_installation);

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

# Builds a release from the source that scripts/test has unpacked, and installs
# all its files in place of the present ones. Optimizing would double the cost.
sub install_package
{
	my ($release) = @_;
	my $source = abs_path("test/upgrade/releases/$release/source");
	my $built = "$source/installed";
	my ($libraries, $scripts) = (folder('--pkglibdir'), folder('--sharedir') . '/extension');
	my @files;

	system_or_bail('make', '-s', '-C', $source, 'install', 'COPT=-O0 -g0 -w', "DESTDIR=$built") if !-d $built;
	find({ wanted => sub { push @files, $_ if -f }, no_chdir => 1 }, $built);
	install((/\.so$/ ? $libraries : $scripts) . '/' . basename($_), slurp_file($_)) for @files;
	return;
}

sub restore_installation
{
	defined $original{$_} ? replace_file($_, $original{$_}) : unlink $_ for keys %original;
	%original = ();
	return;
}

END { restore_installation() }

1;
