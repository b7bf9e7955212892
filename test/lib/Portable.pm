# A test server as a managed service has it: idgen's library is not installed,
# the control file and the WAL are out of reach, and the role "app" owns the
# database "postgres" and is no superuser. Every connection is that role's.
package Portable;

use strict;
use warnings;
use feature 'state';
use parent 'IdgenNode';

use Cwd 'abs_path';
use PostgreSQL::Test::Utils;

our $FILE = abs_path('idgen-portable.sql');

my $WITHHOLD = <<'SQL';
SELECT format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', oid::regprocedure) FROM pg_proc
WHERE proname ~ '^pg_control_|^pg_(\w+_)?wal(file)?_' \gexec
SQL

# A copy of the server's programs, libraries and scripts, without idgen's. A
# program finds its folders relative to itself, so those are no links.
sub installation_without_idgen
{
	state $prefix;
	return $prefix if $prefix;

	my $root = PostgreSQL::Test::Utils::tempdir;
	my %folder = map { $_ => (run_command([ 'pg_config', "--$_" ]))[0] } qw(bindir pkglibdir sharedir);

	for my $folder (map { abs_path($_) } @folder{qw(bindir pkglibdir sharedir)})
	{
		system_or_bail('mkdir', '-p', "$root$folder");
		system_or_bail('cp', '-Rsn', "$folder/.", "$root$folder");
	}
	$prefix = $root . abs_path("$folder{bindir}/..");
	system_or_bail('cp', '--remove-destination', "$folder{bindir}/$_", "$prefix/bin") for qw(postgres pg_ctl pg_config);
	system_or_bail('find', $root, '-name', 'idgen*', '-type', 'l', '-delete');
	return $prefix;
}

sub new
{
	my ($class, $name) = @_;
	return bless $class->SUPER::new($name, install_path => installation_without_idgen()), $class;
}

# Takes the options of IdgenNode->create(). An "empty" one is started, and has no idgen.
sub create
{
	my ($class, $name, %options) = @_;
	my $self = $class->SUPER::create($name, %options, empty => 1);

	$self->start;
	$self->as_superuser($WITHHOLD, 'template1');
	$self->as_superuser("$WITHHOLD CREATE ROLE app LOGIN CREATEDB CREATEROLE; ALTER DATABASE postgres OWNER TO app");
	$self->install if !$options{empty};
	return $self;
}

sub connstr
{
	my ($self, $database) = @_;
	return $self->SUPER::connstr($database) . ($self->{as_superuser} ? '' : ' user=app');
}

sub as_superuser
{
	my ($self, $sql, $database) = @_;
	local $self->{as_superuser} = 1;
	return $self->sql($sql, $database);
}

# Without what differs from run to run, and without the service's own REVOKEs.
sub dump_text
{
	my ($self, $database, @options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', @options, $self->connstr($database // 'postgres') ]);

	die $errors if $errors;
	return $dump =~ s/^(\\(un)?restrict|REVOKE ALL ON FUNCTION pg_catalog\.).*//mgr;
}

sub restore_dump_of
{
	my ($self, $original, $database) = @_;
	return $self->sql($original->dump_text, $database);
}

# Standbys are the service's business.
sub copy
{
	my ($self, @arguments) = @_;
	local $self->{as_superuser} = 1;
	return $self->SUPER::copy(@arguments);
}

sub wait_for_catchup
{
	my ($self, @arguments) = @_;
	local $self->{as_superuser} = 1;
	return $self->SUPER::wait_for_catchup(@arguments);
}

sub install
{
	my ($self, $database) = @_;
	return $self->sql("\\i $FILE", $database);
}

1;
