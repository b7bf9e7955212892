# A test server, with the steps that idgen's tests take again and again.
package IdgenNode;

use strict;
use warnings;
use parent 'PostgreSQL::Test::Cluster';

use FakeClock;
use Test::More;

# Options: conf (text), fake_clock (boolean), and those of init().
sub create
{
	my ($class, $name, %options) = @_;
	my $self = $class->new($name);

	$self->init(%options);
	$self->append_conf('postgresql.conf',
		"cluster_name = '$name'\nlog_statement = none\n"
		  . ($options{conf} // ''));
	$self->{idgen_clock} = FakeClock->new($self->basedir . '/clock')
	  if $options{fake_clock};
	$self->start;
	$self->sql('CREATE EXTENSION idgen');
	return $self;
}

# A physical copy, started. Options are those of init_from_backup().
sub copy
{
	my ($self, $name, %options) = @_;
	my $copy = ref($self)->new($name);

	$self->backup($name);
	$copy->init_from_backup($self, $name, %options);
	$copy->append_conf('postgresql.conf', "cluster_name = '$name'");
	$copy->start;
	return $copy;
}

sub start
{
	my ($self, @options) = @_;
	local %ENV =
	  (%ENV, $self->{idgen_clock} ? $self->{idgen_clock}->environment : ());
	return $self->SUPER::start(@options);
}

sub crash_and_start
{
	my ($self) = @_;
	$self->stop('immediate');
	return $self->start;
}

sub step_clock
{
	my ($self, $seconds) = @_;
	return $self->{idgen_clock}->step($seconds);
}

sub state_file
{
	my ($self) = @_;
	return $self->data_dir . '/idgen/state';
}

sub sql
{
	my ($self, $sql, $database) = @_;
	return $self->safe_psql($database // 'postgres', $sql);
}

# Returns what the server said on stderr, with SQLSTATEs.
sub messages_of
{
	my ($self, $sql, $database) = @_;
	my (undef, undef, $stderr) =
	  $self->psql($database // 'postgres', "\\set VERBOSITY verbose\n$sql");
	return $stderr;
}

sub next_id
{
	my ($self, $database) = @_;
	return $self->sql('SELECT snowflake_next()', $database);
}

sub next_machine_id
{
	my ($self, $database) = @_;
	return $self->sql(
		'SELECT machine_id FROM snowflake_decode(snowflake_next())', $database);
}

sub status
{
	my ($self, $columns, $database) = @_;
	return $self->sql("SELECT $columns FROM idgen_status", $database);
}

# Returns once every session has been told to reload.
sub reload_and_wait
{
	my ($self) = @_;

	# Polling takes a warning at login for a failure.
	local $ENV{PGOPTIONS} = '-c client_min_messages=error';
	my $loaded = $self->sql('SELECT pg_conf_load_time()');

	$self->reload;
	$self->poll_query_until('postgres',
		"SELECT pg_conf_load_time() <> '$loaded'")
	  or die 'the server did not reload';
	return;
}

# Sets idgen.NAME in the way that the hints give. Undef resets it.
sub configure
{
	my ($self, %settings) = @_;
	for my $name (sort keys %settings)
	{
		my $value = defined $settings{$name} ? "'$settings{$name}'" : 'DEFAULT';
		$self->sql("LOAD 'idgen'; ALTER SYSTEM SET idgen.$name = $value");
	}
	return $self->reload_and_wait;
}

# The status foretells the refusal, and the call meets it, with a hint.
sub refuses
{
	my ($self, $sqlstate, $pattern, $name, $database) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	like($self->status('state, detail', $database),
		qr/^refusing\|.*$pattern/s, "$name: status");
	like(
		$self->messages_of('SELECT snowflake_next()', $database),
		qr/ERROR:  $sqlstate: (?=.*HINT:).*$pattern/s,
		"$name: error");
	return;
}

1;
