# shellcheck shell=bash
# Follows the Dockerfiles without an engine. Each stage is a folder, this machine
# stands in for the base images, and apt installs nothing.
# shellcheck disable=SC2154 # open_sandbox sets $sandbox

# Leaves only the exceptions of .dockerignore. A new clone has none of the files that its other lines name.
create_context() {
	enter_clone
	mkdir "$sandbox/work/context"
	sed -n 's/^!//p' .dockerignore | xargs cp -R --parents -t "$sandbox/work/context"
}

# It notes the packages to install, so that apt has to read its lists only once.
create_apt_stub() {
	mkdir "$sandbox/work/stubs"
	cat >"$sandbox/work/stubs/apt-get" <<-SH
		#!/bin/sh
		echo "\$*" | sed -n 's/.* install //p' >>$sandbox/work/apt-arguments
	SH
	chmod 755 "$sandbox/work/stubs/apt-get"
}

# copy_into FOLDER [--from=STAGE] SOURCE TARGET: COPY, to a target that is a folder.
copy_into() {
	local into=$1 from=context
	[[ $2 != --from=* ]] || { from=${2#*=} && shift; }
	quietly mkdir -p "$into/$3"
	quietly cp -RT "$sandbox/work/$from/$2" "$into/$3$([[ -d $sandbox/work/$from/$2 ]] || basename "$2")"
}

# follow_dockerfile NAME: leaves what the image adds to its base in $sandbox/NAME-image.
follow_dockerfile() {
	local words stage workdir
	while read -ra words; do
		case ${words[0]:-#} in
		FROM)
			stage=$sandbox/work/${words[3]:-last} workdir=
			[[ ${words[1]} != *:* ]] || words[1]=empty
			quietly cp -R "$sandbox/work/${words[1]}" "$stage"
			;;
		WORKDIR) workdir=${words[1]} ;;
		COPY) copy_into "$stage$workdir" "${words[@]:1}" ;;
		RUN)
			quietly env -C "$stage$workdir" PATH="$stage/usr/local/sbin:$sandbox/work/stubs:$PATH" \
				PG_MAJOR="$(postgres_major_version)" sh -c "${words[*]:1}"
			;;
		'#'* | ARG | CMD | ENTRYPOINT | EXPOSE | USER) ;;
		*) die "not ok - this test cannot follow ${words[0]}" ;;
		esac
	done <"$sandbox/work/context/docker/$1.Dockerfile"
	mv "$stage" "$sandbox/$1-image"
	rm -r "$sandbox"/work/{base,build}
	pass "the steps of $1.Dockerfile succeed"
}

# expect_libraries NAME [PACKAGE]: the first RUN installs what the image's files link to. Its base has that package.
expect_libraries() {
	local library libraries package installed
	installed="libc6 ${2:-} $(grep -m 1 ^RUN "docker/$1.Dockerfile")"
	# objdump fails on the files that are no binaries.
	libraries=$(find "$sandbox/$1-image" -type f -exec objdump -p {} + 2>/dev/null | sed -n 's/^ *NEEDED//p') || true
	for library in ${libraries:?}; do
		package=$(dpkg-query --search "*/$(cc -print-multiarch)/$library" | sed -n '1s/\(t64\)\?:.*//p')
		[[ " $installed " == *" $package "* ]] || die "not ok - $1.Dockerfile does not install $library"
	done
	pass "it installs the libraries that the image needs"
}

# words_of INSTRUCTION: its list in pg_idgen.Dockerfile.
words_of() {
	sed -n "s/^$1 //p" docker/pg_idgen.Dockerfile | tr -d '[]",'
}

test_docker() {
	local entrypoint programs=$sandbox/pg_idgen-image/usr/local/bin

	create_context
	create_apt_stub
	quietly mkdir "$sandbox/work/empty"
	follow_dockerfile postgres
	expect_libraries postgres libpq5
	follow_dockerfile pg_idgen
	expect_libraries pg_idgen
	quietly xargs --arg-file="$sandbox/work/apt-arguments" apt-get install --simulate
	pass "apt has the packages that they install"

	# No test may listen on all addresses, so echo takes the program's place.
	entrypoint=$(words_of ENTRYPOINT)
	ln -s /bin/echo "$sandbox/work/stubs/pg_idgen"
	expect "the default command serves the exposed port on all addresses" "serve --listen=0.0.0.0:$(words_of EXPOSE)" \
		"$(PATH=$sandbox/work/stubs:$programs /bin/sh -c "$entrypoint $(words_of CMD)")"
	expect "other commands go to the program as they are" "migrate --status" \
		"$(PATH=$sandbox/work/stubs:$programs /bin/sh -c "$entrypoint migrate --status")"
	delete_clone

	quietly cp -R "$sandbox/postgres-image$sandbox/root" "$sandbox"
	use_extension docker
	use_service docker "$programs" "$entrypoint serve \$PG_IDGEN_OPTIONS"
	stop docker
	remove_installed_files
}
