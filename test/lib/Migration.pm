# A run of "pg_idgen migrate" in the database postgres, as the role "app". That
# owns the tables, but is no superuser and does not own the database. The
# program is killed when the object goes out of scope.
package Migration;

use strict;
use warnings;
use feature 'state';

use Carp;
use Exporter 'import';
use POSIX 'WNOHANG';
use PostgreSQL::Test::Utils;
use Test::More;
use Wait;

our @EXPORT = qw(create_app as_app app_connstr migrates schema_of traces);

sub create_app
{
	my ($node) = @_;
	return $node->sql('CREATE ROLE app LOGIN; GRANT CREATE ON SCHEMA public TO app');
}

sub as_app
{
	my ($node, $sql) = @_;
	local $ENV{PGUSER} = 'app';
	return $node->sql($sql);
}

sub app_connstr
{
	my ($node) = @_;
	return $node->connstr('postgres') . ' user=app';
}

# The dump, without the lines that differ each time.
sub schema_of
{
	my ($node) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', '--schema-only', $node->connstr('postgres') ]);

	croak $errors if $errors ne '';
	return $dump =~ s/^\\(un)?restrict .*\n//mgr;
}

# The names of what a migration has made for its own use.
sub traces
{
	my ($node) = @_;
	return $node->sql(
		q{SELECT name FROM (
			SELECT relname, relnamespace FROM pg_class
			UNION ALL SELECT proname, pronamespace FROM pg_proc WHERE prorettype = 'trigger'::regtype
			UNION ALL SELECT conname, connamespace FROM pg_constraint
			UNION ALL SELECT tgname, 0 FROM pg_trigger
			UNION ALL SELECT attname, 0 FROM pg_attribute
		) names(name, schema)
		WHERE name ~ '^_?idgen_([0-9a-f]{16}|migration|copy|ctid)' AND NOT pg_is_other_temp_schema(schema) ORDER BY 1});
}

# Takes a node, and arguments for the program. A later --dbname wins.
sub start
{
	my ($class, $node, @arguments) = @_;
	state $count = 0;
	my $self = bless {
		log => "$PostgreSQL::Test::Utils::log_path/" . ($0 =~ s{.*/|\.pl$}{}gr) . '_migration' . ++$count . '.log',
		owner => $$
	}, $class;

	append_to_file($self->{log}, '');
	$self->{pid} = fork // croak "fork: $!";
	if ($self->{pid} == 0)
	{
		local $ENV{PGAPPNAME} = 'migration';
		open STDOUT, '>>', $self->{log}
		  and open STDERR, '>&', \*STDOUT
		  and exec 'pg_idgen', 'migrate', '--dbname' => app_connstr($node), @arguments;
		POSIX::_exit(127);
	}
	return $self;
}

# Like start(), but returns when the program has ended.
sub run
{
	my ($class, @arguments) = @_;
	return $class->start(@arguments)->finish;
}

sub is_running
{
	my ($self) = @_;

	$self->{status} = $? if !defined $self->{status} && waitpid($self->{pid}, WNOHANG) > 0;
	return !defined $self->{status};
}

sub finish
{
	my ($self) = @_;

	wait_until 'the migration has ended', sub { !$self->is_running };
	return $self;
}

sub kill9
{
	my ($self) = @_;

	kill 'KILL', $self->{pid} if $self->is_running;
	return $self->finish;
}

# As a shell gives it.
sub status
{
	my ($self) = @_;
	my $status = $self->finish->{status};

	return $status & 127 ? 128 + ($status & 127) : $status >> 8;
}

# Both stdout and stderr, so far.
sub output
{
	my ($self) = @_;
	return slurp_file($self->{log});
}

sub wait_for_output
{
	my ($self, $pattern) = @_;

	wait_until "the migration has printed $pattern", sub { !$self->is_running || $self->output =~ $pattern };
	croak "the migration ended without $pattern:\n", $self->output if $self->output !~ $pattern;
	return $self;
}

# A test that it ends well. Returns the output.
sub succeeds
{
	my ($self, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is($self->status, 0, $name) or diag $self->output;
	return $self->output;
}

sub migrates
{
	my ($node, $name, @arguments) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return Migration->start($node, @arguments)->succeeds($name);
}

sub DESTROY
{
	my ($self) = @_;
	local ($?, $@, $!);

	$self->kill9 if $self->{owner} == $$;
	return;
}

1;
