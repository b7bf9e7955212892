# The rules of scripts/check-includes. The arguments are all the files in src/.

function fault(where, message) {
	print where ": " message
	failed = 1
}

# The entry that stands for a file in the table of layers.
function part_of(path) {
	sub(/^src\//, "", path)
	sub(/\/.*/, "/", path)
	return path
}

# Plain C may use the system and libraries, but not the server.
function is_plain(file) {
	return (file in is_pure) || (file in says_plain) || part_of(file) == "cli/"
}

# The file of ours that the compiler would find under this name, or "".
function resolve(name,    beside) {
	beside = FILENAME
	sub(/[^\/]*$/, name, beside)
	if (beside in ours)
		return beside
	# The build writes the .inc files, so they may not be there yet.
	return (("src/" name) in ours || name ~ /\.inc$/) ? "src/" name : ""
}

function check_include(spelling, where,    name, target, from, to) {
	name = substr(spelling, 2)
	sub(/[">].*/, "", name)
	if (spelling !~ /^["<]/ || ("/" name) ~ /\/\.*\//)
		return fault(where, "an include must give a plain path, not " spelling)

	from = part_of(FILENAME)
	target = resolve(name)
	if (name == "postgres.h")
		uses_postgres[FILENAME]
	if ((FILENAME in is_pure) && !(target in is_pure) && !(name in pure_headers))
		fault(where, "this file must stay pure C, without " name)
	if (is_plain(FILENAME) && !is_plain(target) && spelling !~ /^</ && name !~ /\.inc$/)
		fault(where, "this file must stay plain C, without " name)
	if (target == "")
		return

	to = part_of(target)
	if (spelling ~ /^</)
		fault(where, "our own " name " belongs in quotes")
	if (to != from && (from in depth) && (to in depth) && depth[to] <= depth[from])
		fault(where, "src/" from " may not include " target ", which is not below it")
	included[FILENAME, ++count[FILENAME]] = target
	included_at[FILENAME, count[FILENAME]] = where
}

function find_cycles(file,    i, target) {
	visit[file] = "open"
	for (i = 1; i <= count[file]; i++) {
		target = included[file, i]
		if (visit[target] == "open")
			fault(included_at[file, i], "including " target " closes a cycle")
		else if (visit[target] == "")
			find_cycles(target)
	}
	visit[file] = "done"
}

BEGIN {
	for (layer = split(ENVIRON["LAYERS"], layers, "\n"); layer > 0; layer--)
		for (n = split(layers[layer], words); n > 0; n--)
			depth[words[n]] = layer
	for (n = split(ENVIRON["PURE_HEADERS"], words); n > 0; n--)
		pure_headers[words[n]]
	for (n = 1; n < ARGC; n++) {
		ours[ARGV[n]]
		while ((getline line <ARGV[n]) > 0 && line != " */")
			if (line ~ /^ \* Pure C/)
				is_pure[ARGV[n]]
			else if (line ~ /^ \* Plain C/)
				says_plain[ARGV[n]]
		close(ARGV[n])
	}
}

FNR == 1 && !(part_of(FILENAME) in depth) {
	fault(FILENAME ":1", "add " part_of(FILENAME) " to the table of layers in scripts/check-includes")
}

/PG_(MAJOR)?VERSION_NUM/ && FILENAME != "src/compat.h" {
	fault(FILENAME ":" FNR, "a check of the server's version belongs in src/compat.h")
}

sub(/^[ \t]*#[ \t]*include[ \t]*/, "") {
	check_include($0, FILENAME ":" FNR)
}

END {
	for (n = 1; n < ARGC; n++) {
		if (ARGV[n] ~ /\.c$/ && !is_plain(ARGV[n]) && !(ARGV[n] in uses_postgres))
			fault(ARGV[n] ":1", "include postgres.h, or say \"Pure C\" in the opening comment")
		if (visit[ARGV[n]] == "")
			find_cycles(ARGV[n])
	}
	exit failed
}
