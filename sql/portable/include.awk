# Writes idgen-portable.sql. A line "-- include FILE" stands for that file.
function include(file,    line, got) {
	while ((got = getline line < (top file)) > 0) {
		gsub(/@version@/, version, line)
		if (sub(/^-- include /, "", line))
			include(line)
		else
			print line
	}
	if (got < 0) {
		print "cannot read " top file > "/dev/stderr"
		exit 1
	}
}

BEGIN { include("sql/portable/install.sql") }
